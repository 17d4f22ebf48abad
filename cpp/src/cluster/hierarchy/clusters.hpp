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

/// Each cluster is a row of distances, under the formula of Lance and Williams (1967). A row
/// catches up with the merges when it is next used, so no column is ever touched.
class DistanceRows final : public Clusters {
 public:
  /// Reads the table `at_once`, or each object's row when it is needed. The rows in memory are then
  /// at most half.
  DistanceRows(const Table& table, Linkage method, bool at_once);

  /// The earliest of equals.
  Nearest nearest_to(Index cluster);
  void find_nearest(const Places& queries, Nearest* nearest) override;
  void merge(Index kept, Index gone) override;
  double height(double key) const override;

 private:
  /// The distance to the union is the weighted sum of those to its parts, less `offset`.
  struct Step {
    std::int32_t kept, gone;
    double kept_weight, gone_weight, offset;
  };

  double* allocate_rows(Index count);
  void read_row(Index object);
  double* current_row(Index cluster);
  void release(Index cluster);

  const Table& table_;
  Linkage method_;
  bool at_once_;
  bool is_squared_;
  double factor_;
  Index stride_;
  RowVector sizes_;
  RowVector inverse_sizes_;
  RowVector barriers_;  ///< Infinite where there is no cluster, else 0.
  std::vector<Step> steps_;
  std::vector<double*> rows_;
  Places steps_taken_;  ///< By each row; -1 if it is as the table has it.
  std::vector<double*> spare_rows_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
};

}  // namespace covary
