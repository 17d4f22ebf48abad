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

template <class Model>
Model stored(const Model& model) {
  return ModelFile::from_bytes(ModelFile(model).to_bytes()).model<Model>();
}

TEST_CASE("factor analysis recovers loadings from a covariance, rotates them, and scores") {
  Eigen::MatrixXd loadings(6, 2);
  loadings << 0.9, 0, 0.8, 0, 0.7, 0, 0, 0.7, 0, 0.6, 0, 0.5;
  Eigen::MatrixXd covariance = loadings * loadings.transpose();
  covariance.diagonal().setOnes();
  const FactorAnalysis model = stored(fit_factor_analysis_from_covariance(
      view(covariance), {.n_components = 2, .rotation = RotationOptions{}}, {}, 500));
  CHECK(as_eigen(model.loadings()).isApprox(loadings, 1e-6));
  CHECK(model.statistics().p_value == Approx(1));
  CHECK(parallel_analysis_of_covariance(view(covariance), 500).n_components == 2);

  Matrix rows(4000, 6), filled(4000, 6);
  model.sample(0, rows);
  rows(0, 0) = std::nan("");
  const ProbabilisticPca spherical = stored(fit_probabilistic_pca(rows));
  spherical.impute(rows, filled);
  CHECK(std::isfinite(filled(0, 0)));
  CHECK(spherical.covariance()(0, 0) == Approx(1).epsilon(0.2));
  CHECK_THROWS_WITH_AS(FactorAnalysis().impute(rows, filled), Contains("not fitted"), Error);
}

TEST_CASE_FIXTURE(Groups, "CCA of one column is the multiple correlation") {
  const Cca model = stored(fit_cca(view(rows.leftCols(2)), view(rows.col(2))));
  const Eigen::MatrixXd centred = rows.rowwise() - rows.colwise().mean();
  const Eigen::Matrix3d sums = centred.leftCols(3).transpose() * centred.leftCols(3);
  CHECK(std::pow(model.correlations()[0], 2) == Approx(1 - 1 / sums.inverse()(2, 2) / sums(2, 2)));
}

TEST_CASE("a curve and a surface pass through rows that lie on them") {
  Matrix rows(400, 3), places(400, 2);
  for (Index i = 0; i < 400; ++i) {
    const double u = i % 20 / 10.0, v = i / 20 / 20.0;
    as_eigen(rows).row(i) << u, v, std::sin(u) * v;
  }
  Vector squares(400);
  stored(fit_principal_surface(rows)).squared_distances(rows, squares);
  CHECK(as_eigen(squares).maxCoeff() < 1e-4);  // A smoother may miss by 1% of the height.
  const DataView edge(&rows(380, 0), 20, 3);
  stored(fit_principal_curve(edge)).squared_distances(edge, std::span(squares).first(20));
  CHECK(as_eigen(squares).head(20).maxCoeff() < 1e-3);
  CHECK_THROWS_AS(PrincipalSurface().transform(rows, places), Error);
}

TEST_CASE("rows and their distances give the same neighbours and trees, on several threads") {
  constexpr Index count = 1200;
  const Eigen::MatrixXd points = Eigen::MatrixXd::Random(count, 70);
  Matrix pairs(1, count * (count - 1) / 2);
  pairwise_distances(view(points), pairs);
  CHECK(nearest_neighbors(view(points), 4).indices ==
        nearest_neighbors(pairs, 4, {"precomputed"}).indices);
  for (const Linkage method : {Linkage::single, Linkage::ward, Linkage::centroid}) {
    const Matrix tree = linkage(pairs, method, {"precomputed"});
    CHECK(as_eigen(tree).isApprox(as_eigen(linkage(view(points), method)), 1e-10));
  }
}

TEST_CASE("every map recovers points in a plane, and places them again") {
  const Eigen::MatrixXd points = Eigen::MatrixXd::Random(150, 2);
  Matrix pairs(1, 150 * 149 / 2), square(150, 150), places(150, 2);
  pairwise_distances(view(points), pairs);
  pairwise_distances(view(points), square);
  CHECK(square(3, 5) == Approx((points.row(3) - points.row(5)).norm()));
  CHECK(nearest_neighbors(view(points), 4).indices ==
        nearest_neighbors(pairs, 4, {"precomputed"}).indices);
  const auto check = [&](const auto& model, double disparity) {
    CHECK(procrustes(view(points), model.embedding).disparity < disparity);
    stored(model).transform(square, places);
    CHECK(as_eigen(places).isApprox(as_eigen(model.embedding), 1e-8));
  };
  const Metric given{"precomputed"};
  check(fit_classical_mds(pairs, {.metric = given}), 1e-15);
  check(fit_mds(pairs, {.metric = given, .ordinal = true}), 1e-9);
  check(fit_isomap(pairs, {.n_neighbors = 15, .metric = given}), 0.01);
  check(fit_lle(pairs, {.n_neighbors = 15, .modified = true, .metric = given}), 0.05);
  CHECK_THROWS_AS(Isomap().transform(square, places), Error);
}

TEST_CASE_FIXTURE(Groups, "every clustering finds three clear groups") {
  const auto check = [&](const std::vector<std::int32_t>& labels) {
    CHECK(adjusted_rand_index({codes, 3}, {labels, 3}) == 1);
  };
  std::vector<std::int32_t> found(300);
  stored(fit_gaussian_mixture(view(rows), {.n_components = 3, .covariance_model = "VEV"}))
      .predict(view(rows), found);
  check(found);
  check(stored(search_mixtures(view(rows), {.counts = {1, 2, 3}})).labels);
  stored(fit_kmedoids(view(rows), {.n_clusters = 3})).predict(view(rows), found);
  check(found);
  check(stored(fit_agglomerative(view(rows), {.n_clusters = 3})).labels);
  check(cut_tree(linkage(view(rows), Linkage::average), 3));
  CHECK(std::ranges::min(silhouettes(view(rows), {codes, 3})) > 0.7);
  CHECK_THROWS_AS(GaussianMixture().predict(view(rows), found), Error);
}
