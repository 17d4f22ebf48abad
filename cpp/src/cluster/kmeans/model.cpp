#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "cluster/kmeans/cluster_sums.hpp"
#include "covary/kmeans.hpp"
#include "numeric/nearest.hpp"
#include "numeric/row_map.hpp"

namespace covary {

struct KMeans::Scorer {
  double factor;
  NearestCenter nearest;
  RowMap squared_distances;  ///< Of cells times the factor.
};

const KMeans::Scorer& KMeans::scorer() const {
  return scorer_.get([&] {
    if (centers.empty()) fail({"the k-means model is not fitted"});
    const RowMatrix points = as_eigen(centers);
    const double factor = NearestCenter::factor_for(points);
    const RowVector middle = (points / points.rows()).colwise().sum();
    return Scorer{factor,
                  {points, factor, as_eigen(cluster_weights)},
                  {Origin(view(middle), {&factor, 1}),
                   (points.rowwise() - middle) * factor,
                   {},
                   Term::squared_difference}};
  });
}

double KMeans::inertia() const {
  return std::accumulate(within_ss.begin(), within_ss.end(), 0.0);
}

double KMeans::between_ss() const {
  return std::max(0.0, total_ss - inertia());
}

void KMeans::predict(const DataView& data, std::span<std::int32_t> out) const {
  const NearestCenter& nearest = scorer().nearest;
  check_columns(data, n_features());
  check_output(out.size(), data.rows());
  nearest.find_all(data, {out.data()});
}

void KMeans::transform(const DataView& data, const OutputView& distances) const {
  const Scorer& prepared = scorer();
  check_output(distances, data.rows(), n_clusters());
  prepared.squared_distances.for_each_tile(data, 2, [&]<class T>(Range rows, Padded<T> tile) {
    const simd::Pack<T> unit = static_cast<T>(1 / prepared.factor);
    simd::Pack<T> poison = T{0};
    for (Index i = 0; i < n_clusters() * tile.stride; i += simd::lanes<T>) {
      const auto distance = sqrt(simd::Pack<T>::load(tile.data + i)) * unit;
      distance.store(tile.data + i);
      poison = poison | (distance - distance);
    }
    if (poison.sum() != 0) std::is_same_v<T, float> ? fail_float32_result() : fail_not_finite(data);
    store_lanes<T>(tile, rows, distances);
  });
}

double KMeans::inertia_of(const DataView& data, Weights weights) const {
  const Scorer& prepared = scorer();
  check_columns(data, n_features());
  check_training_data(data, weights);
  const Origin anchors(centers.view(), {&prepared.factor, 1});
  const double cycles = data.rows() * prepared.nearest.cycles_per_row();
  RowVector totals = RowVector::Zero(task_count(cycles, 16));
  parallel_for(totals.size(), cycles, [&](Index task) {
    ClusterSums sums(n_clusters(), n_features());
    for_each_block(share(data.rows(), totals.size(), task), NearestCenter::batch, [&](Range rows) {
      std::int32_t nearest[NearestCenter::batch];
      prepared.nearest.find(data, rows, {nearest});
      sums.add(data, weights, rows, nearest, anchors);
    });
    for (Index j = 0; j < n_clusters(); ++j) totals[task] += sums.squares(j);
  });
  const double total = totals.sum() / prepared.factor / prepared.factor;
  if (!std::isfinite(total)) fail_not_finite(data);
  return total;
}

void KMeans::validate() const {
  require_intact(!centers.empty(), "centres");
  require_intact(
      std::ssize(cluster_weights) == n_clusters() && std::ssize(within_ss) == n_clusters() &&
          (as_eigen(cluster_weights).array() > 0).all() && (as_eigen(within_ss).array() >= 0).all(),
      "cluster sums");
  const auto is_cluster = [&](Index label) { return label >= 0 && label < n_clusters(); };
  require_intact(std::ranges::all_of(labels, is_cluster), "labels");
}

}  // namespace covary
