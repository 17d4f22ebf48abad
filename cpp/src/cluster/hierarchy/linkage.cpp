#include <numeric>

#include "base/checks.hpp"
#include "base/machine.hpp"
#include "cluster/hierarchy/merging.hpp"
#include "numeric/graph/spanning_tree.hpp"
#include "numeric/sort.hpp"

namespace covary {
namespace {

Matrix to_tree(const std::vector<Link>& links, bool needs_sorting) {
  struct Keyed {
    double key;
    std::int32_t from, to;
  };
  const Index count = std::ssize(links) + 1;
  detail::AlignedVector<Keyed> merges(links.size());
  std::ranges::transform(links, merges.begin(), [](const Link& link) {
    if (!std::isfinite(link.length)) {
      fail({"the distances between clusters overflow; rescale the data"});
    }
    return Keyed{link.length, link.from, link.to};
  });
  if (needs_sorting) {
    detail::AlignedVector<Keyed> spare(merges.size());
    sort_keyed<Keyed>(merges, spare);
  }
  struct Cluster {
    std::uint32_t number, size;
  };
  std::vector<Cluster> clusters(count);
  for (std::uint32_t i = 0; i < count; ++i) clusters[i] = {i, 1};
  DisjointSets partition(count);
  Matrix tree(count - 1, 4);
  for (Index i = 0; i < count - 1; ++i) {
    const Index from = partition.find(merges[i].from), to = partition.find(merges[i].to);
    const Cluster first = clusters[from], second = clusters[to];
    partition.join(from, to);
    clusters[std::min(from, to)] = {static_cast<std::uint32_t>(count + i),
                                    first.size + second.size};
    tree(i, 0) = std::min(first.number, second.number);
    tree(i, 1) = std::max(first.number, second.number);
    tree(i, 2) = merges[i].key;
    tree(i, 3) = first.size + second.size;
  }
  return tree;
}

std::vector<Link> merge_by_distances(const Table& table, Linkage method) {
  const double cells = 1.0 * table.rows() * table.rows();
  require_memory(4 * cells, "the distances between clusters",
                 "use fewer objects, or single, ward, centroid or median linkage of rows");
  const Index count = table.rows();
  DistanceRows clusters(table, method, !table.has_quick_rows() && fits_in_memory(16 * cells));
  return method <= Linkage::ward ? merge_along_chains(clusters, count)
                                 : merge_in_order(clusters, count);
}

std::vector<Link> merge_centroids(Objects objects, Linkage method) {
  Centroids clusters(std::move(objects.rows), objects.space.unit, method);
  return method == Linkage::ward ? merge_in_rounds(clusters, objects.count)
                                 : merge_in_order(clusters, objects.count);
}

Matrix linkage_of(TrainingSet& set, Linkage method) {
  if (set.size() < 2) fail({"linkage needs at least 2 objects, but got n_samples=", set.size()});
  const Space& space = set.objects().space;
  if (method >= Linkage::ward && !space.is_precomputed() && !Measure(space).takes_root) {
    fail({"ward, centroid and median linkage need Euclidean distances, not metric='", space.metric,
          "'; use average or complete linkage"});
  }
  // For very wide rows, the distances take little more memory than the rows, and are found once.
  const bool has_centroids =
      method >= Linkage::ward && !space.is_precomputed() && set.size() > 8 * space.cols;
  return to_tree(method == Linkage::single ? spanning_tree(set)
                 : has_centroids           ? merge_centroids(set.release(), method)
                                           : merge_by_distances(set.table(), method),
                 method <= Linkage::ward);
}

}  // namespace

Matrix linkage(const DataView& data, Linkage method, const Metric& metric) {
  TrainingSet set(data, metric);
  return linkage_of(set, method);
}

Agglomerative fit_agglomerative(const DataView& data, const AgglomerativeOptions& options) {
  check_at_least("n_clusters", options.n_clusters, 0);
  check_at_least("distance_threshold", options.distance_threshold, 0);
  TrainingSet set(data, options.metric);
  if (options.n_clusters > set.size()) {
    fail({"n_samples=", set.size(), " should be >= n_clusters=", options.n_clusters});
  }
  Agglomerative model{{}, {}, set.objects().space.cols};
  model.tree = linkage_of(set, options.linkage);
  model.labels = options.n_clusters > 0
                     ? cut_tree(model.tree, options.n_clusters)
                     : cut_tree_at(model.tree, std::nextafter(options.distance_threshold, -1.0));
  return model;
}

}  // namespace covary
