#include "cluster/kmeans/lloyd.hpp"

#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/machine.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

/// Rounds a positive float down, or up, by more than the error of computing it.
constexpr float downward = 1 - 0x1p-21f, upward = 1 + 0x1p-21f;

double cycles_per_pass(const DataView& data, Index clusters) {
  return data.rows() * (12 + data.cols() + product_cycles<float>(clusters * (data.cols() + 6.0)));
}

Index chunk_count(const DataView& data, Index clusters) {
  // Each chunk has sums of its own to total every iteration, so it should have many rows for each.
  constexpr Index rows_per_sum = 64;
  const Index most = std::clamp<Index>(data.rows() / (rows_per_sum * clusters), 4, 32);
  return task_count(cycles_per_pass(data, clusters) / 2, most);
}

/// Rows that are handled together stay in the L2 cache from their distances to their sums.
Index batch_rows(const DataView& data) {
  constexpr Index l2_cells = 32 << 10, step = 4 * panel_width<float>;
  return std::clamp(l2_cells / data.cols() / step * step, step, NearestCenter::batch);
}

}  // namespace

Convergence iterate_lloyd(const KMeansOptions& options, double small_shift,
                          FunctionRef<LloydStep()> step) {
  Convergence convergence{false, 0};
  while (!convergence.converged && convergence.iterations < options.max_iter) {
    const LloydStep taken = step();
    const bool is_small = taken.shift <= small_shift;
    ++convergence.iterations;
    convergence.converged =
        taken.has_empty || (!taken.is_repaired && (is_small || !taken.has_moved));
    // As is usual, the iteration that would find nothing to move is counted.
    if (convergence.converged && !is_small && convergence.iterations < options.max_iter) {
      ++convergence.iterations;
    }
    report({"k-means", convergence.iterations, options.max_iter, taken.inertia});
  }
  return convergence;
}

Lloyd::Lloyd(const Problem& problem, Index clusters)
    : problem_(problem),
      partition_(problem_, clusters, chunk_count(problem.data, clusters)),
      batch_(batch_rows(problem.data)),
      deadlines_(problem.data.rows()) {}

double Lloyd::start(const RowMatrix& centers, double reach, double factor) {
  const DataView& data = problem_.data;
  centers_ = centers;
  factor_ = factor > 0 ? factor : NearestCenter::factor_for(centers);
  drift_.setZero(centers.rows());
  drift_bounds_.setZero(centers.rows());
  partition_.reset(centers, factor_);
  const NearestCenter nearest(centers, factor_);
  const auto scaled_reach = static_cast<float>(reach * factor_);
  RowVector beyond = RowVector::Zero(partition_.chunks());
  parallel_for(partition_.chunks(), cycles_per_pass(data, centers.rows()), [&](Index chunk) {
    for_each_block(partition_.chunk_rows(chunk), batch_, [&](Range rows) {
      float distances[NearestCenter::batch];
      nearest.find(data, rows,
                   {partition_.labels() + rows.first, distances, &deadlines_[rows.first]});
      partition_.join(chunk, rows);
      for (Index i = 0; i < rows.count; ++i) {
        if (distances[i] <= scaled_reach) continue;
        beyond[chunk] += weight_of(problem_.weights, rows.first + i) * distances[i] * distances[i];
      }
    });
  });
  partition_.gather();
  const double inertia = partition_.squares_about(centers_).sum();
  return inertia > 0 ? beyond.sum() / inertia : 0;
}

KMeans Lloyd::run(const KMeansOptions& options, bool end_on_means) {
  fill_empty_clusters();
  const double total = partition_.total_squares();
  const double small_shift = options.tol * total / partition_.weights().sum() / centers_.cols();
  const auto unscaled = [&](double squares) { return squares / factor_ / factor_; };

  const Convergence convergence = iterate_lloyd(options, small_shift, [&] {
    const double shift = move_centers(partition_.means());
    const bool has_moved = reassign() > 0, is_repaired = fill_empty_clusters() > 0;
    return LloydStep{shift, has_moved, is_repaired, partition_.has_empty(),
                     unscaled(partition_.within_squares())};
  });
  const Index distinct = (partition_.weights().array() > 0).count();
  if (partition_.has_empty()) {
    share_out_duplicates();
  } else if (end_on_means) {
    centers_ = partition_.means();
  }

  const RowVector within = partition_.squares_about(centers_);
  root_inertia_ = std::sqrt(within.sum()) / factor_;
  KMeans model;
  model.centers = to_matrix(centers_);
  model.cluster_weights = to_vector(partition_.weights());
  model.within_ss = to_vector(within.unaryExpr(unscaled));
  model.total_ss = unscaled(total);
  model.distinct_centers = distinct;
  model.convergence = convergence;
  model.labels = partition_.release_labels();
  if (!std::isfinite(model.total_ss + model.inertia())) fail_not_finite(problem_.data);
  return model;
}

double Lloyd::move_centers(const RowMatrix& targets) {
  const Scratch<double> cells(centers_.rows());
  Eigen::Map<RowVector> shifts(cells.data(), centers_.rows());
  shifts = ((targets - centers_) * factor_).rowwise().norm();
  centers_ = targets;
  Index fastest = 0;
  const double most = shifts.maxCoeff(&fastest);
  double second_most = 0;
  for (Index j = 0; j < shifts.size(); ++j) {
    if (j != fastest) second_most = std::max(second_most, shifts[j]);
  }
  for (Index j = 0; j < shifts.size(); ++j) {
    drift_[j] += shifts[j] + (j == fastest ? second_most : most);
    drift_bounds_[j] = static_cast<float>(drift_[j]) * upward + std::numeric_limits<float>::min();
  }
  return shifts.squaredNorm();
}

/// Once gathering rows from many columns has cost about as much as copying them would.
void Lloyd::copy_rows_if_it_pays() {
  constexpr Index least_cols = 48;
  constexpr double rows_per_line = 8, passes_per_copy = 5;
  DataView& data = problem_.data;
  if (!is_column_major(data) || data.cols() < least_cols) return;
  gathering_ += std::min(1.0, rows_per_line * share_due_);
  if (gathering_ < passes_per_copy) return;
  gathering_ = -infinity;
  if (fits_in_memory(32.0 * data.rows() * data.cols())) data = copy_.take(data);
}

Index Lloyd::reassign() {
  if (nearest_) {
    nearest_->move_to(centers_);
  } else {
    nearest_.emplace(centers_, factor_, partition_.weights());
  }
  std::vector<Tally> tallies(partition_.chunks());
  const double rows = static_cast<double>(problem_.data.rows());
  parallel_for(partition_.chunks(),
               2 * rows + share_due_ * cycles_per_pass(problem_.data, centers_.rows()),
               [&](Index chunk) { tallies[chunk] = reassign_chunk(chunk); });
  partition_.gather();
  Tally total;
  for (const Tally& tally : tallies) total += tally;
  share_due_ = total.due / rows;
  if (total.moved > 0) copy_rows_if_it_pays();
  return total.moved;
}

Lloyd::Tally Lloyd::reassign_chunk(Index chunk) {
  // Past this share of a batch, reading all its rows in order is cheaper than picking some.
  const double dense_share = is_column_major(problem_.data) ? 0.3 : 0.8;
  const std::int32_t* labels = partition_.labels();
  const float *deadlines = deadlines_.data(), *drift = drift_bounds_.data();
  Index due[2 * NearestCenter::batch], count = 0;
  Tally tally;
  for_each_block(partition_.chunk_rows(chunk), batch_, [&](Range rows) {
    Index end = count;
    for (Index row = rows.first; row < rows.end(); ++row) {
      due[end] = row;
      end += !(deadlines[row] > drift[labels[row]]);
    }
    if (end - count > dense_share * rows.count) {
      // Rows move in order, so that the sums have the same bits in any layout.
      if (count > 0) tally += revisit(chunk, {due, std::exchange(count, 0)});
      tally += revisit(chunk, rows);
    } else if ((count = end) >= batch_) {
      tally += revisit(chunk, {due, batch_});
      count = std::copy(due + batch_, due + count, due) - due;
    }
  });
  if (count > 0) tally += revisit(chunk, {due, count});
  return tally;
}

Lloyd::Tally Lloyd::revisit(Index chunk, RowSet rows) {
  std::int32_t found[NearestCenter::batch];
  float gaps[NearestCenter::batch];
  nearest_->find(problem_.data, rows, {found, nullptr, gaps});
  const std::int32_t* labels = partition_.labels();
  Index movers[NearestCenter::batch], count = 0;
  for (Index i = 0; i < rows.count; ++i) {
    const Index row = rows[i];
    const std::int32_t label = found[i];
    deadlines_[row] = (gaps[i] + static_cast<float>(drift_[label])) * downward;
    movers[count] = row;
    found[count] = label;
    count += label != labels[row];
  }
  return {rows.count, count > 0 ? partition_.move(chunk, {movers, count}, found) : 0};
}

/// Puts the centre of each empty cluster on the row that is farthest from any centre. That lowers
/// the inertia, so repeating it ends: with no cluster empty, or with every row on a centre.
/// Returns the number of repairs.
Index Lloyd::fill_empty_clusters() {
  const DataView& data = problem_.data;
  Index repairs = 0;
  while (partition_.has_empty()) {
    RowMatrix targets = centers_;
    RowVector squares = RowVector::Constant(data.rows(), INFINITY);
    const auto approach = [&](const Origin& points, const std::int32_t* labels) {
      const Index width = simd::padded<double>(data.cols()), block_rows = 16;
      parallel_blocks(data.rows(), block_rows, 8.0 + width, [&](Range rows) {
        const Scratch<double> tile(block_rows * width);
        load_rows<double>(data, rows, {0, data.cols()}, points, {tile.data(), width},
                          labels ? labels + rows.first : nullptr);
        for (Index i = 0, row = rows.first; i < rows.count; ++i, ++row) {
          const double square = Eigen::Map<RowVector>(&tile[i * width], width).squaredNorm();
          squares[row] = weight_of(problem_.weights, row) > 0 ? std::min(squares[row], square) : 0;
        }
      });
    };
    approach(Origin(view(centers_), {&factor_, 1}), partition_.labels());

    if (squares.isZero(0)) break;
    for (Index j = 0; j < targets.rows(); ++j) {
      if (partition_.weights()[j] > 0) continue;
      Index farthest;
      if (squares.maxCoeff(&farthest) == 0) break;
      for (Index col = 0; col < data.cols(); ++col) targets(j, col) = data(farthest, col);
      approach(Origin(view(targets.row(j)), {&factor_, 1}), nullptr);
      ++repairs;
    }
    move_centers(targets);
    reassign();
  }
  return repairs;
}

/// With fewer distinct rows than clusters, the spare clusters each take a copy of a row.
void Lloyd::share_out_duplicates() {
  std::vector<bool> keeps_a_row(centers_.rows());
  std::int32_t spare = 0;
  for (Index chunk = 0; chunk < partition_.chunks(); ++chunk) {
    const Range rows = partition_.chunk_rows(chunk);
    for (Index row = rows.first; row < rows.end(); ++row) {
      while (spare < centers_.rows() && partition_.weights()[spare] > 0) ++spare;
      if (spare == centers_.rows() || weight_of(problem_.weights, row) == 0) continue;
      const std::int32_t label = partition_.labels()[row];
      if (keeps_a_row[label]) {
        centers_.row(spare) = centers_.row(label);
        partition_.move(chunk, Range{row, 1}, &spare);
        ++spare;
      }
      keeps_a_row[label] = true;
    }
  }
  partition_.gather();
}

}  // namespace covary
