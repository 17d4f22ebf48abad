// The two ways to know the distances between clusters. In both, a cluster goes by the number of one
// of its objects, and a key orders pairs of clusters as their distances do.
#pragma once

#include <memory>
#include <optional>

#include "covary/hierarchy.hpp"
#include "numeric/distance/kd_tree.hpp"

namespace covary {

struct Nearest {
  double key = infinity;
  std::int32_t cluster = -1;
};

class Clusters {
 public:
  virtual ~Clusters() = default;

  /// Sets `nearest[c]` for each `c` of `queries`.
  virtual void find_nearest(const Places& queries, Nearest* nearest) = 0;
  /// The union goes by the number `kept`.
  virtual void merge(Index kept, Index gone) = 0;
  virtual double height(double key) const = 0;
};

/// Each cluster is a point: for Ward, centroid and median linkage of rows.
class Centroids final : public Clusters {
 public:
  /// Heights are `unit` times the distances between `rows`.
  Centroids(Matrix rows, double unit, Linkage method);

  void find_nearest(const Places& queries, Nearest* nearest) override;
  void merge(Index kept, Index gone) override;
  double height(double key) const override { return unit_ * std::sqrt(2 * key); }

 private:
  void arrange();
  /// Looks for a nearer place than `best.cluster` in a panel, given the squared distances to it.
  void scan(Index own, Index panel, const double* squares, Nearest& best) const;
  Nearest search_tree(Index cluster) const;
  Nearest search_few(Index cluster) const;
  void search_panels(const Places& queries, Nearest* nearest) const;

  Linkage method_;
  double unit_;
  Measure measure_;
  Matrix centers_;
  Vector sizes_;
  Index live_;
  Places places_;  ///< Of each cluster in the panels, or -1.
  Places owners_;  ///< Of each place.
  /// By place. A key is the squared distance over the sum of two of these, which are the inverse
  /// sizes for Ward and otherwise 1.
  Vector mobilities_;
  double most_mobility_ = 1;
  Vector barriers_;  ///< By place: infinite where there is no cluster, else 0.
  std::optional<KdTree> tree_;
  Panels<double> panels_;
};

struct MergeParts {
  double kept_size, gone_size, key;
};

/// A third cluster's key to a union is the weighted sum of those to its parts, less `offset`.
template <class Value>
struct MergeWeights {
  Value kept, gone, offset;

  template <class Key>
  COVARY_INLINE Key apply(Key to_kept, Key to_gone) const {
    return to_kept * kept + (to_gone * gone - offset);
  }
};

/// Each cluster is a row of keys, under the formula of Lance and Williams (1967). A row catches up
/// with the merges when it is next used, so no column is ever written.
class DistanceRows final : public Clusters {
 public:
  /// Reads the table `at_once`, or each object's row when it is needed. The rows in memory are then
  /// at most half.
  DistanceRows(const Table& table, Linkage method, bool at_once);

  /// The earliest of equals; or no cluster and the `limit`, if no key is below that.
  Nearest nearest_to(Index cluster, double limit = infinity);
  void find_nearest(const Places& queries, Nearest* nearest) override;
  void merge(Index kept, Index gone) override;
  double height(double key) const override;

 private:
  struct Step {
    std::int32_t kept, gone;
    MergeWeights<double> weights;
  };
  struct Union {
    std::int32_t step, cluster;
    const double* row;
  };

  double* allocate_rows(Index count);
  void read_row(Index object);
  double* current_row(Index cluster);
  void release(Index cluster);

  Linkage method_;
  bool at_once_;
  bool is_squared_;
  double factor_;
  std::unique_ptr<const Table> squares_;
  const Table& table_;
  Index stride_;
  /// How many cells of other rows take as long to read as one step to repeat. They leave the cache.
  double visits_per_step_;
  Index earliest_ = 0;  ///< Of the clusters that are left.
  RowVector sizes_;
  RowVector barriers_;  ///< Infinite where there is no cluster, else 0.
  std::vector<Step> steps_;
  std::vector<MergeParts> parts_;  ///< Of each step.
  std::vector<double*> rows_;
  Places steps_taken_;         ///< By each row; -1 if it is as the table has it.
  Places formed_;              ///< The step that made each union.
  std::vector<Union> unions_;  ///< Those that are left, by rising step.
  std::vector<double*> spare_rows_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
};

}  // namespace covary
