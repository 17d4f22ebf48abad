#include <doctest/doctest.h>

#include <covary/chunks.hpp>
#include <random>

using namespace covary;
using doctest::Approx;

TEST_CASE("fits to chunks equal fits to all the rows") {
  constexpr Index rows = 20'000, cols = 3;
  std::mt19937 engine;
  Matrix data(rows, cols);
  std::vector<std::int32_t> codes;
  for (Index row = 0; row < rows; ++row) {
    codes.push_back(row >= 5000);
    for (Index j = 0; j < cols; ++j)
      data(row, j) = std::normal_distribution()(engine) + 9 * codes[row];
  }
  const auto ask = [&](const std::string& question) {
    const Index edges[] = {0, 0, 1, 3000, 3000, 12'345, rows};
    std::string merged;
    for (Index i = 0; i < 6; ++i) {
      const Index first = edges[i], count = edges[i + 1] - first;
      const std::string own =
          answer(question, {.number = i,
                            .data = data.view().block(first, 0, count, cols),
                            .labels = {std::span(codes).subspan(first, count), 2}});
      merged = i == 0 ? own : merge_answers(merged, own);
    }
    return merged;
  };
  const Chunks chunks{cols, ask};
  const auto near = [](double value) { return Approx(value).epsilon(1e-9); };
  CHECK(fit_pca(chunks).explained_variance[2] == near(fit_pca(data).explained_variance[2]));
  CHECK(fit_lda(chunks, 2).coef()(0, 1) == near(fit_lda(data, {codes, 2}).coef()(0, 1)));
  CHECK(fit_qda(chunks, 2).covariances(4, 1) == near(fit_qda(data, {codes, 2}).covariances(4, 1)));
  CHECK(fit_kmeans(chunks, {.n_clusters = 2}).inertia() ==
        near(fit_kmeans(data, {.n_clusters = 2}).inertia()));
  CHECK(fit_gaussian_mixture(chunks, {.n_components = 2}).likelihood.bic ==
        near(fit_gaussian_mixture(data, {.n_components = 2}).likelihood.bic));
  // Labels are for the classifiers alone.
  CHECK(fit_factor_analysis(chunks, {.n_components = 1}).mean[0] ==
        near(fit_factor_analysis(data, {.n_components = 1}).mean[0]));
}
