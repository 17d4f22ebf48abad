#include "numeric/distance/screen.hpp"

#include <memory>

#include "base/machine.hpp"
#include "base/scratch.hpp"
#include "numeric/distance/shortlist.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<float>;
constexpr Index panel = Panels<float>::width;

void centre_as_floats(MatrixView<const double> rows, const RowVector& center, float* out) {
  constexpr double most = 1e30;  // A row this far out passes every screen, and gives no NaN.
  RowCells<float>::Map(out, rows.rows, rows.cols) =
      (Eigen::Map<const RowMatrix>(rows.data, rows.rows, rows.cols).rowwise() - center)
          .cwiseMax(-most)
          .cwiseMin(most)
          .cast<float>();
}

}  // namespace

/// A shortlist for each query. Threads may work on different queries at once.
class Screen::Lists {
 public:
  Lists(const Screen& screen, MatrixView<const double> queries, Index count, Collector* collectors)
      : screen_(screen),
        queries_(queries),
        collectors_(collectors),
        room_(Shortlist::room(count)),
        floats_(queries.rows * queries.cols),
        keys_(queries.rows * room_),
        objects_(queries.rows * room_),
        lists_(queries.rows),
        limits_(round_up(queries.rows, panel)) {
    const Index cols = queries.cols;
    std::fill_n(limits_.data(), round_up(queries.rows, panel), -1.0f);
    parallel_blocks(queries.rows, block_rows, 2.0 * cols, [&](Range block) {
      centre_as_floats(queries.block(block.first, 0, block.count, cols), screen.center_,
                       &floats_[block.first * cols]);
      for (Index i = block.first; i < block.end(); ++i) {
        const double length =
            Eigen::RowVectorXf::Map(&floats_[i * cols], cols).cast<double>().norm();
        std::construct_at(&lists_[i], &keys_[i * room_], &objects_[i * room_], count, cols, length);
        confirm(i);
      }
    });
  }

  /// Lists `objects` for a block of queries. If `is_mutual`, those are queries too, and list these.
  void meet(Range block, Range objects, bool is_mutual) {
    const Index cols = queries_.cols;
    const MatrixView<const float> own{&floats_[block.first * cols], block.count, cols};
    alignas(64) float keys[block_rows * panel];
    for_each_block(objects, panel, [&](Range part) {
      screen_.panels_.measure(screen_.measure_, own, part.first / panel, {keys, panel});
      const auto their_limits = [&](Index lane) { return Pack::load(&limits_[part.first + lane]); };
      for (Index i = block.first; i < block.end(); ++i) {
        const float* const found = keys + (i - block.first) * panel;
        for_each_within(
            found, part.count, [&] { return limits_[i]; },
            [&](Index lane) { add(i, found[lane], part.first + lane); });
        if (lists_[i].is_full()) make_room(i);
        if (!is_mutual) continue;
        for (auto within = lanes_at_most(found, their_limits); within; within &= within - 1) {
          const Index lane = std::countr_zero(within), other = part.first + lane;
          add(other, found[lane], i);
          if (lists_[other].is_full()) make_room(other);
        }
      }
    });
  }

  void finish(Range block) {
    for (Index i = block.first; i < block.end(); ++i) {
      lists_[i].trim();
      confirm(i);
    }
  }

 private:
  COVARY_INLINE void add(Index query, float key, Index object) {
    const auto index = static_cast<std::int32_t>(object);
    if (collectors_[query].is_eligible(index)) lists_[query].add(key, index);
  }

  void make_room(Index query) {
    lists_[query].trim();
    limits_[query] = lists_[query].limit();
    if (lists_[query].is_crowded()) confirm(query);
  }

  void confirm(Index query) {
    const auto rows = as_eigen(screen_.rows_);
    const auto row = RowVector::Map(&queries_(query, 0), queries_.cols);
    for (const std::int32_t object : lists_[query].take()) {
      collectors_[query].offer((rows.row(object) - row).squaredNorm(), object);
    }
    lists_[query].restrict_to(collectors_[query].worst().first);
    limits_[query] = lists_[query].limit();
  }

  const Screen& screen_;
  MatrixView<const double> queries_;
  Collector* collectors_;
  Index room_;
  Scratch<float> floats_;
  Scratch<float> keys_;
  Scratch<std::int32_t> objects_;
  Scratch<Shortlist> lists_;
  Scratch<float> limits_;  ///< Each list's, side by side.
};

Screen::Screen(const Measure& measure, const Matrix& rows)
    : measure_(measure), rows_(rows), center_(as_eigen(rows).row(0)) {
  // A running mean stays exact in a constant column.
  for (Index row = 1; row < rows.rows(); ++row) {
    center_ += (as_eigen(rows).row(row) - center_) * (1.0 / (row + 1));
  }
  RowCells<float> cells(rows.rows(), rows.cols());
  centre_as_floats(rows.view(), center_, cells.data());
  panels_ = Panels<float>(view(std::as_const(cells)));
}

void Screen::search(MatrixView<const double> queries, Index count, Collector* collectors) const {
  Lists lists(*this, queries, count, collectors);
  lists.meet({0, queries.rows}, {0, rows_.rows()}, false);
  lists.finish({0, queries.rows});
}

bool Screen::gains_among(Index count) const {
  constexpr Index least_cols = 16, least_rows = 8 * block_rows, least_cells = 64 << 10;
  // A row in float, its shortlist, and its neighbours as they are collected and returned.
  const double row_bytes = 4.0 * rows_.cols() + 8.0 * Shortlist::room(count) + 44.0 * count;
  return rows_.cols() >= std::max(least_cols, count) && rows_.rows() >= least_rows &&
         rows_.rows() * rows_.cols() >= least_cells && fits_in_memory(row_bytes * rows_.rows());
}

void Screen::search_among(Index count, Collector* collectors) const {
  const Index size = rows_.rows(), side = (size < 64 * block_rows ? 1 : 4) * block_rows;
  const Index sets = ceil_div(size, side);
  const auto set = [&](Index i) { return Range{i * side, std::min(side, size - i * side)}; };
  Lists lists(*this, rows_.view(), count, collectors);
  // In each round a set of rows meets one other set, or itself.
  const double cycles = size * side * product_cycles<float>(rows_.cols() + 8.0);
  for (Index round = 0; round < sets; ++round) {
    std::vector<std::pair<Index, Index>> pairs;
    for (Index i = 0; i < sets; ++i) {
      if (const Index other = (round + sets - i) % sets; i <= other) pairs.emplace_back(i, other);
    }
    parallel_for(std::ssize(pairs), cycles, [&](Index task) {
      const Index one = pairs[task].first, other = pairs[task].second;
      for_each_block(set(one), block_rows,
                     [&](Range block) { lists.meet(block, set(other), one != other); });
    });
  }
  parallel_blocks(size, block_rows, 1.0 * count * (rows_.cols() + 50),
                  [&](Range block) { lists.finish(block); });
}

}  // namespace covary
