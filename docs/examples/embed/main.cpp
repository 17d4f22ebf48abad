// Reduces, clusters and classifies two groups of points, then saves and loads the classifier.
#include <covary/covary.hpp>
#include <cstdint>
#include <iostream>
#include <vector>

int main() try {
  const std::vector<double> cells = {1.0, 2.1, 0.3, 1.2, 1.9, 0.1, 0.8, 2.2, 0.4, 1.1, 1.7, 0.5,
                                     5.0, 6.1, 0.2, 5.3, 5.8, 0.6, 4.9, 6.3, 0.1, 5.2, 6.2, 0.3};
  const covary::DataView rows(cells.data(), 8, 3);  // Read in place, row after row.

  const covary::Pca pca = covary::fit_pca(rows, {.n_components = 2});
  std::cout << "first component: " << pca.explained_variance_ratio()[0] << " of the variance\n";

  const covary::KMeans kmeans = covary::fit_kmeans(rows, {.n_clusters = 2});
  std::cout << "inertia: " << kmeans.inertia() << '\n';

  covary::save(covary::fit_lda(rows, {kmeans.labels, 2}), "groups.covary");
  const auto lda = covary::load<covary::Lda>("groups.covary");

  const float new_row[] = {5.1f, 6.0f, 0.3f};
  std::int32_t group[1];
  lda.predict({new_row, 1, 3}, group);
  std::cout << "the new row joins group " << group[0] << '\n';
  return group[0] == kmeans.labels.back() ? 0 : 1;
} catch (const covary::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
