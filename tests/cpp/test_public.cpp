#include <doctest/doctest.h>

#include <Eigen/Dense>
#include <atomic>
#include <covary/covary.hpp>
#include <covary/eigen.hpp>
#include <thread>

using namespace covary;
using doctest::Approx;
using doctest::Contains;

namespace {

struct Groups {
  Eigen::MatrixXd rows = Eigen::MatrixXd::Random(300, 6);
  std::vector<std::int32_t> codes;

  Groups() {
    for (int row = 0; row < rows.rows(); ++row) {
      codes.push_back(row % 3);
      rows(row, row % 3) += 8;
    }
  }
};

}  // namespace

TEST_CASE_FIXTURE(Groups, "PCA equals the host's own Eigen, and writes into its matrices") {
  const Pca model = fit_pca(view(rows), {.n_components = 2});
  const Eigen::MatrixXd centred = rows.rowwise() - rows.colwise().mean();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(centred.transpose() * centred / 299);
  CHECK(model.explained_variance[1] == Approx(solver.eigenvalues()[4]).epsilon(1e-12));
  Eigen::MatrixXf scores(300, 2);
  model.transform(view(rows), view(scores));
  CHECK(scores.isApprox((centred * as_eigen(model.components).transpose()).cast<float>()));
}

TEST_CASE_FIXTURE(Groups, "k-means reports its iterations, and can be cancelled") {
  Index reports = 0;
  bool go_on = true;
  const ProgressScope scope([&](const Progress& progress) {
    reports += progress.stage == "k-means";
    return go_on;
  });
  KMeansOptions options;
  options.n_clusters = 3;
  CHECK(fit_kmeans(view(rows), options).cluster_weights == Vector{100, 100, 100});
  CHECK(reports > 0);
  go_on = false;
  CHECK_THROWS_WITH_AS(fit_kmeans(view(rows), options), Contains("cancelled"), Error);
}

TEST_CASE_FIXTURE(Groups, "a stored model scores the same, from many threads at once") {
  const ModelFile file(fit_lda(view(rows), {codes, 3}), {{}, {"a", "b", "c"}, ""});
  const ModelFile copy = ModelFile::from_bytes(file.to_bytes());
  CHECK(copy.description().class_labels[2] == "c");
  CHECK_THROWS_WITH_AS(copy.model<Pca>(), "the file holds a 'lda' model, not 'pca'", Error);

  const Lda model = copy.model<Lda>();
  std::vector<std::vector<std::int32_t>> found(4, std::vector<std::int32_t>(300));
  std::vector<std::thread> threads;
  for (auto& out : found) threads.emplace_back([&] { model.predict(view(rows), out); });
  for (std::thread& thread : threads) thread.join();
  for (const auto& out : found) CHECK(out == codes);
}

TEST_CASE_FIXTURE(Groups, "bad arguments throw") {
  const Lda model = fit_lda(view(rows), {codes, 3});
  Matrix out(300, 2);
  CHECK_THROWS_WITH_AS(model.predict_proba(view(rows), out), Contains("must be 300 x 3"), Error);
  CHECK_THROWS_WITH_AS(model.transform(view(rows.leftCols(5)), out), Contains("expects 6"), Error);
  CHECK_THROWS_WITH_AS(fit_lda(view(rows), {codes, 2}), Contains("row 2 has 2"), Error);
  CHECK_THROWS_WITH_AS(fit_pca(Matrix()), Contains("empty"), Error);
  CHECK_THROWS_WITH_AS(fit_pca(view(rows), {.n_components = 7}), Contains("n_components=7"), Error);
  CHECK_THROWS_WITH_AS(Lda().predict(view(rows), codes), Contains("not fitted"), Error);
  CHECK_THROWS_WITH_AS(Pca().transform(view(rows), out), Contains("not fitted"), Error);
  CHECK_THROWS_WITH_AS(KMeans().predict(view(rows), codes), Contains("not fitted"), Error);
}
