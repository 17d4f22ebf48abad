#include <cmath>
#include <tuple>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "classify/decision.hpp"
#include "classify/tree/pruning.hpp"
#include "numeric/missing.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

/// A leaf leads to itself.
template <class T>
struct Step {
  T threshold;
  std::uint32_t col;
  std::uint32_t children[2];
};
template <class T>
using Steps = std::vector<Step<T>>;

/// A threshold is rounded down, which leaves each value of type T on its side.
template <class T>
Steps<T> steps_of(const Tree& tree) {
  constexpr double most = std::numeric_limits<T>::max();
  Steps<T> steps(tree.n_nodes());
  for (std::uint32_t node = 0; node < steps.size(); ++node) {
    steps[node] = {0, 0, {node, node}};
    if (tree.columns[node] < 0) continue;
    T threshold = static_cast<T>(std::clamp(tree.thresholds[node], -most, most));
    if (threshold > tree.thresholds[node]) threshold = std::nextafter(threshold, -T{INFINITY});
    steps[node] = {threshold,
                   static_cast<std::uint32_t>(tree.columns[node]),
                   {node + 1, static_cast<std::uint32_t>(tree.rights[node])}};
  }
  return steps;
}

}  // namespace

struct Tree::Scorer {
  static constexpr Index together = 8;  ///< Rows walk side by side, so that their waits overlap.

  const Tree& tree;
  std::tuple<Steps<float>, Steps<double>> steps;
  std::vector<std::int32_t> choices, depths, parents;
  Origin origin;

  template <class T>
  std::int32_t walk(const T* cells) const {
    std::int32_t node = 0;
    while (tree.columns[node] >= 0) {
      const double cell = cells[tree.columns[node]];
      const auto levels = tree.levels.begin();
      const Index first = tree.level_starts[node], end = tree.level_starts[node + 1];
      const bool goes_left = std::isnan(cell) ? tree.missing_go_left[node]
                             : first < end ? std::binary_search(levels + first, levels + end, cell)
                                           : cell <= tree.thresholds[node];
      node = goes_left ? node + 1 : tree.rights[node];
    }
    return node;
  }

  /// For rows with no NaN, in a tree with no categories.
  template <class T>
  void walk_together(Padded<const T> rows, std::int32_t* leaves) const {
    const Step<T>* const all = std::get<Steps<T>>(steps).data();
    std::uint32_t nodes[together] = {};
    // Each step leads to a later node, so the sum rises until every row is at its leaf.
    for (std::uint64_t sum = 0, earlier = 1; sum != earlier;) {
      earlier = std::exchange(sum, 0);
      COVARY_UNROLL
      for (Index i = 0; i < together; ++i) {
        const Step<T>& step = all[nodes[i]];
        sum += nodes[i] = step.children[rows.row(i)[step.col] > step.threshold];
      }
    }
    std::copy_n(nodes, together, leaves);
  }

  /// Of the rows' `stride` cells, those past the tree's columns must be finite.
  template <class T>
  void walk_all(const DataView& data, Padded<const T> rows, Index count,
                std::int32_t* leaves) const {
    const auto cells = Eigen::Array<T, Eigen::Dynamic, 1>::Map(rows.data, count * rows.stride);
    const bool is_plain = (cells - cells).sum() == 0;
    if (!is_plain && cells.isInf().any()) fail_infinite(data);
    Index i = 0;
    for (; is_plain && tree.levels.empty() && i + together <= count; i += together) {
      walk_together<T>(rows.at(i, 0), leaves + i);
    }
    for (; i < count; ++i) leaves[i] = walk(rows.row(i));
  }

  /// Calls `finish(rows, leaves)` on blocks of rows, in parallel.
  template <class Finish>
  void for_each_block(const DataView& data, Finish finish) const {
    check_columns(data, tree.cols);
    data.visit([&]<class T>(MatrixView<const T> cells) {
      constexpr Index most_rows = 64;
      const Index stride = simd::padded<T>(tree.cols);
      const Index block = stride <= 64            ? most_rows
                          : is_column_major(data) ? most_rows / 2
                                                  : together;
      parallel_blocks(data.rows(), block, 30 + stride / 2.0, [&](Range rows) {
        std::int32_t leaves[most_rows];
        if (cells.col_stride == 1 && cells.row_stride == cells.cols) {
          walk_all<T>(data, {&cells(rows.first, 0), cells.cols}, rows.count, leaves);
        } else {
          const Scratch<T> tile(rows.count * stride);
          load_rows<T>(data, rows, {0, tree.cols}, origin, {tile.data(), stride});
          walk_all<T>(data, {tile.data(), stride}, rows.count, leaves);
        }
        finish(rows, leaves);
      });
    });
  }
};

const Tree::Scorer& Tree::scorer() const {
  return scorer_.get([&] {
    if (columns.empty()) fail({"the tree is not fitted"});
    std::vector<std::int32_t> parents(n_nodes());
    for (std::int32_t node = 0; node < n_nodes(); ++node) {
      if (columns[node] >= 0) parents[node + 1] = parents[rights[node]] = node;
    }
    return Scorer{*this,
                  {steps_of<float>(*this), steps_of<double>(*this)},
                  choices(),
                  depths(),
                  std::move(parents),
                  Origin(Vector(cols))};
  });
}

std::vector<std::int32_t> Tree::choices() const {
  constexpr Index block = 64;
  std::vector<std::int32_t> result(n_nodes());
  parallel_blocks(n_nodes(), block, 10.0 * n_classes(), [&](Range nodes) {
    RowMatrix scores = RowMatrix::Zero(n_classes(), block);
    scores.leftCols(nodes.count) =
        as_eigen(probabilities).middleRows(nodes.first, nodes.count).transpose();
    scores = scores.array().log();
    decide<double>({scores.data(), block}, n_classes(), nodes.count, costs, &result[nodes.first]);
  });
  return result;
}

void Tree::judge(const DataView& data, const Verdict& verdict) const {
  const Scorer& walker = scorer();
  walker.for_each_block(data, [&](Range rows, const std::int32_t* leaves) {
    if (verdict.kind == Verdict::choices) {
      for (Index i = 0; i < rows.count; ++i)
        verdict.codes[rows.first + i] = walker.choices[leaves[i]];
      return;
    }
    verdict.out->visit([&]<class T>(MatrixView<T> out) {
      for (Index i = 0; i < rows.count; ++i) {
        for (Index k = 0; k < out.cols; ++k) {
          const double share = probabilities(leaves[i], k);
          out(rows.first + i, k) =
              static_cast<T>(verdict.kind == Verdict::probabilities ? share : std::log(share));
        }
      }
    });
  });
}

void Tree::apply(const DataView& data, std::span<std::int32_t> out) const {
  check_output(out.size(), data.rows());
  scorer().for_each_block(data, [&](Range rows, const std::int32_t* leaves) {
    std::copy_n(leaves, rows.count, &out[rows.first]);
  });
}

Tree::Paths Tree::decision_paths(const DataView& data) const {
  const Scorer& walker = scorer();
  std::vector<std::int32_t> leaves(data.rows());
  apply(data, leaves);
  Paths paths{std::vector<Index>(data.rows() + 1), {}};
  for (Index row = 0; row < data.rows(); ++row) {
    paths.starts[row + 1] = paths.starts[row] + walker.depths[leaves[row]] + 1;
  }
  require_memory(16.0 * paths.starts.back(), "the paths", "pass the rows in chunks");
  paths.nodes.resize(paths.starts.back());
  parallel_blocks(data.rows(), 256, 50, [&](Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      std::int32_t* place = paths.nodes.data() + paths.starts[row + 1];
      for (std::int32_t node = leaves[row]; node > 0; node = walker.parents[node]) *--place = node;
    }
  });
  return paths;
}

std::vector<std::int32_t> Tree::depths() const {
  std::vector<std::int32_t> result(n_nodes());
  for (Index node = 0; node < n_nodes(); ++node) {
    if (columns[node] >= 0) result[node + 1] = result[rights[node]] = result[node] + 1;
  }
  return result;
}

Vector Tree::importances() const {
  RowVector falls = RowVector::Zero(cols);
  const auto risk = [&](Index node) { return impurities[node] * weights[node]; };
  for (Index node = 0; node < n_nodes(); ++node) {
    if (columns[node] < 0) continue;
    falls[columns[node]] += std::max(0.0, risk(node) - risk(node + 1) - risk(rights[node]));
  }
  return to_vector(falls / (falls.isZero(0) ? 1 : falls.sum()));
}

PruningPath Tree::pruning_path() const {
  scorer();
  return path.alphas.empty() ? Pruning(*this).path() : path;
}

void Tree::validate() const {
  constexpr Index most_cols = Index{1} << 26;
  const std::size_t count = columns.size();
  require_intact(count > 0 && cols > 0 && cols < most_cols && !probabilities.empty() &&
                     probabilities.rows() == n_nodes() && rights.size() == count &&
                     thresholds.size() == count && missing_go_left.size() == count &&
                     sizes.size() == count && weights.size() == count &&
                     impurities.size() == count && (as_eigen(weights).array() > 0).all(),
                 "nodes");
  require_intact(level_starts.size() == count + 1 && level_starts[0] == 0 &&
                     std::ranges::is_sorted(level_starts) &&
                     level_starts.back() == std::ssize(levels),
                 "categories");
  std::vector<Index> expected{0};
  for (Index node = 0; node < n_nodes(); ++node) {
    require_intact(!expected.empty() && expected.back() == node && columns[node] < cols,
                   "branches");
    expected.pop_back();
    if (columns[node] >= 0) expected.insert(expected.end(), {rights[node], node + 1});
  }
  require_intact(expected.empty(), "branches");
  require_intact_costs(*this);
}

}  // namespace covary
