// The rows of a leaf search the tree together, and only those that could still beat their piece's
// best. Rows go by their places in the tree.
#include "numeric/graph/kd_boruvka.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = KdTree::leaf_size, lanes = simd::lanes<double>;

class Boruvka {
 public:
  explicit Boruvka(const Objects& objects)
      : measure_(objects.space),
        tree_(objects.rows, measure_),
        count_(objects.count),
        cols_(objects.rows.cols()),
        partition_(count_),
        pieces_(round_up(count_, width)),
        keys_(pieces_.size(), infinity),
        targets_(count_, -1),
        best_keys_(count_, infinity),
        best_rows_(count_) {
    std::iota(pieces_.begin(), pieces_.begin() + count_, 0);
    std::fill_n(keys_.begin(), count_, 0.0);
  }

  std::vector<Link> run() {
    std::vector<Link> links;
    links.reserve(count_ - 1);
    Places roots(pieces_.begin(), pieces_.begin() + count_);
    const Index leaves = tree_.panels().count(), tasks = task_count(300.0 * count_);
    for (Index pieces = count_; pieces > 1; pieces = partition_.pieces()) {
      std::fill(pieces_.begin() + count_, pieces_.end(), pieces_[count_ - 1]);
      shared_ = tree_.shared_labels([&](Index place) { return pieces_[place]; });
      parallel_for(tasks, 300.0 * count_, [&](Index task) {
        Records records(record_slots, {infinity, -1});
        for_each_block(share(leaves, tasks, task), 1,
                       [&](Range one) { search(one.first, records); });
      });
      note_best_links();
      for (const Index piece : roots) {
        if (best_keys_[piece] == infinity) continue;
        const Index row = best_rows_[piece], target = targets_[row];
        if (partition_.join(piece, pieces_[target])) {
          links.push_back(
              {tree_.order()[row], tree_.order()[target], measure_.distance(best_keys_[piece])});
        }
        best_keys_[piece] = infinity;
      }
      if (partition_.pieces() == pieces) fail({"a distance overflows; rescale the data"});
      for (const Index piece : roots) best_rows_[piece] = partition_.find(piece);
      std::erase_if(roots, [&](Index piece) { return best_rows_[piece] != piece; });
      for_each_row([&](Index row) { pieces_[row] = best_rows_[pieces_[row]]; });
      for_each_row([&](Index row) {
        targets_[row] |= -(pieces_[std::max(targets_[row], 0)] == pieces_[row]);
      });
      note_best_links();
    }
    return links;
  }

 private:
  /// The shortest links that one task has found, by piece, as far as there is room.
  using Records = std::vector<Collector::Entry>;
  static constexpr Index record_slots = 512;

  template <class Visit>
  void for_each_row(Visit visit) {
    parallel_blocks(count_, 4096, 2, [&](Range rows) {
      for (Index row = rows.first; row < rows.end(); ++row) visit(row);
    });
  }

  void note_best_links() {
    for (std::int32_t row = 0; row < count_; ++row) {
      const Index piece = pieces_[row];
      if (targets_[row] < 0 || keys_[row] >= best_keys_[piece]) continue;
      best_keys_[piece] = keys_[row];
      best_rows_[piece] = row;
    }
  }

  void search(Index leaf, Records& records) {
    const Index first = leaf * width, size = std::min(width, count_ - first);
    const Index own_node = tree_.node_of(leaf), own_piece = shared_[own_node];
    alignas(64) double limits[width], bounds[width], keys[width * width];
    std::fill_n(limits, width, -1.0);
    for (Index i = 0; i < size; ++i) {
      const Index piece = pieces_[first + i];
      const auto [key, owner] = records[piece & (record_slots - 1)];
      const double limit = std::min(best_keys_[piece], owner == piece ? key : infinity);
      const double choices[] = {-1, limit};
      const bool is_open = targets_[first + i] < 0, is_near = keys_[first + i] < limit;
      limits[i] = choices[is_open & is_near];
    }
    Eigen::Map<Eigen::Array<double, width, 1>> all_limits(limits);
    double reach = all_limits.maxCoeff();
    if (reach < 0) return;

    const Scratch<double> rows(width * cols_);
    double best = infinity, found_keys[width + 1];
    Index found[width + 1];
    std::fill_n(found_keys, width, infinity);
    const auto visit = [&](Index other) {
      tree_.bound_rows(leaf, tree_.node_of(other), bounds);
      std::uint32_t far = 0;
      for (Index i = 0; i < width; i += lanes) {
        far |= bits_at_most(Pack::load(limits + i), Pack::load(bounds + i)) << i;
      }
      Index chosen[width], count = 0;
      for (std::uint32_t near = ~far; near; near &= near - 1, ++count) {
        const double* const cells =
            tree_.panels().cells(leaf) + (chosen[count] = std::countr_zero(near));
        for (Index col = 0; col < cols_; ++col) rows[count * cols_ + col] = cells[col * width];
      }
      if (count == 0) return;
      tree_.panels().measure(measure_, {rows.data(), count, cols_}, other, {keys, width});
      alignas(64) double theirs[width];
      std::copy_n(&pieces_[other * width], width, theirs);
      for (Index j = 0; j < count; ++j) {
        const Index i = chosen[j];
        double* const own = keys + j * width;
        const Pack piece = 1.0 * pieces_[first + i];
        Pack least = infinity;
        for (Index lane = 0; lane < width; lane += lanes) {
          const Pack key = select(abs(Pack::load(theirs + lane) - piece) < 0.5, Pack(infinity),
                                  Pack::load(own + lane));
          key.store(own + lane);
          least = min(least, key);
        }
        const double key = least.least();
        // Whether it is nearer cannot be foreseen, so nothing branches on that.
        const Index slot = key < limits[i] ? i : width;
        found_keys[slot] = key;
        found[slot] = other * width + std::countr_zero(lanes_at_most(own, key));
        limits[i] = std::min(limits[i], key);
        best = std::min(best, key);
      }
      // The rows of one piece compete, so none need look beyond the best.
      if (own_piece >= 0) all_limits = all_limits.min(best);
      reach = all_limits.maxCoeff();
    };
    if (own_piece < 0) visit(leaf);
    const auto skips = [&](double bound, Index node) {
      return (bound >= reach) | ((own_piece >= 0) & (shared_[node] == own_piece));
    };
    tree_.walk(tree_.box(own_node), skips, visit, leaf);

    for (Index i = 0; i < size; ++i) {
      if (limits[i] < 0) continue;
      const Index row = first + i;
      keys_[row] = limits[i];
      if (found_keys[i] > limits[i] || limits[i] == infinity) continue;
      targets_[row] = static_cast<std::int32_t>(found[i]);
      Collector::Entry& record = records[pieces_[row] & (record_slots - 1)];
      if (record.second != pieces_[row] || limits[i] < record.first) {
        record = {limits[i], pieces_[row]};
      }
    }
  }

  Measure measure_;
  KdTree tree_;
  Index count_;
  Index cols_;
  DisjointSets partition_;
  Places pieces_;   ///< Of each row, padded to whole leaves.
  Places shared_;   ///< Of each node.
  Vector keys_;     ///< To each row's nearest in another piece; with no target, a bound from below.
  Places targets_;  ///< That nearest row, or -1.
  Vector best_keys_;
  Places best_rows_;
};

}  // namespace

std::vector<Link> kd_boruvka(const Objects& objects) {
  return Boruvka(objects).run();
}

}  // namespace covary
