#include "base/fail.hpp"
#include "cluster/hierarchy/clusters.hpp"

namespace covary {

using Pack = simd::Pack<double>;

DistanceRows::DistanceRows(const Table& table, Linkage method)
    : table_(table),
      method_(method),
      is_squared_(method >= Linkage::ward),
      factor_(is_squared_ ? table.unit_factor() : 1),
      stride_(round_up(table.rows(), Table::step)),
      sizes_(RowVector::Ones(stride_)),
      inverse_sizes_(sizes_),
      rows_(table.rows()),
      steps_taken_(table.rows()) {
  steps_.reserve(table.rows());
}

double* DistanceRows::current_row(Index cluster) {
  const Index count = table_.rows();
  if (!rows_[cluster]) {
    if (spare_rows_.empty()) {
      const Index rows = std::min(ceil_div(count, 8), ceil_div(4 << 20, stride_));
      blocks_.emplace_back(detail::allocate_aligned(rows * stride_ * sizeof(double)),
                           detail::free_aligned);
      for (Index i = rows - 1; i >= 0; --i) {
        spare_rows_.push_back(static_cast<double*>(blocks_.back().get()) + i * stride_);
      }
    }
    Eigen::Map<Eigen::ArrayXd> row(rows_[cluster] = spare_rows_.back(), stride_);
    spare_rows_.pop_back();
    const double cycles = 3 * table_.cycles() * count;
    const Index tasks = task_count(cycles, 4);
    parallel_for(tasks, cycles, [&](Index task) {
      const Range cols = share(count, tasks, task, Table::step);
      table_.fill({cluster, 1}, cols, {row.data() + cols.first, stride_});
    });
    if (is_squared_) row.head(count) = (row.head(count) * factor_).square();
    row.tail(stride_ - count) = infinity;
    row[cluster] = infinity;
    steps_taken_[cluster] = 0;
  }
  double* const row = rows_[cluster];
  const auto missed = std::span(steps_).subspan(steps_taken_[cluster]);
  if (method_ == Linkage::complete) {
    for (const Step& step : missed) {
      row[step.kept] = std::max(row[step.kept], row[step.gone]);
      row[step.gone] = infinity;
    }
  } else {
    for (const Step& step : missed) {
      row[step.kept] =
          step.kept_weight * row[step.kept] + (step.gone_weight * row[step.gone] - step.offset);
      row[step.gone] = infinity;
    }
  }
  steps_taken_[cluster] = static_cast<std::int32_t>(steps_.size());
  return row;
}

void DistanceRows::release(Index cluster) {
  spare_rows_.push_back(std::exchange(rows_[cluster], nullptr));
}

/// Ward's rows hold the squared distances between centroids, which his key weighs by the sizes.
Nearest DistanceRows::nearest_to(Index cluster) {
  constexpr Index run = 8 * Table::step;
  const double* const row = current_row(cluster);
  const bool is_ward = method_ == Linkage::ward;
  const double own = inverse_sizes_[cluster];
  Nearest best;
  for (Index first = 0; first < stride_; first += run) {
    Pack least[2] = {infinity, infinity};
    for (Index i = first; i < std::min(stride_, first + run); i += 2 * simd::lanes<double>) {
      for (Index half = 0; half < 2; ++half) {
        const Index place = i + half * simd::lanes<double>;
        const Pack cell = Pack::load(row + place);
        least[half] =
            min(least[half], is_ward ? cell / (Pack::load(&inverse_sizes_[place]) + own) : cell);
      }
    }
    const double key = min(least[0], least[1]).least();
    if (key < best.key) best = {key, static_cast<std::int32_t>(first)};
  }
  if (best.cluster < 0) fail({"the distances between clusters overflow; rescale the data"});
  const auto key_of = [&](Index i) {
    return is_ward ? row[i] / (inverse_sizes_[i] + own) : row[i];
  };
  while (key_of(best.cluster) != best.key) ++best.cluster;
  return best;
}

void DistanceRows::find_nearest(const Places& queries, Nearest* nearest) {
  for (const Index cluster : queries) {
    check_cancelled();
    nearest[cluster] = nearest_to(cluster);
    if (sizes_[cluster] == 1) release(cluster);
  }
}

void DistanceRows::merge(Index kept, Index gone) {
  const Eigen::Map<Eigen::ArrayXd> other(current_row(gone), stride_);
  Eigen::Map<Eigen::ArrayXd> row(current_row(kept), stride_);
  const bool by_halves = method_ == Linkage::weighted || method_ == Linkage::median;
  const double size = sizes_[kept] + sizes_[gone];
  const double own = by_halves ? 0.5 : sizes_[kept] / size;
  const double theirs = by_halves ? 0.5 : sizes_[gone] / size;
  const double offset = is_squared_ ? own * theirs * row[gone] : 0;
  if (method_ == Linkage::complete) {
    row = row.max(other);
  } else {
    row = own * row + (theirs * other - offset);
  }
  steps_.push_back(
      {static_cast<std::int32_t>(kept), static_cast<std::int32_t>(gone), own, theirs, offset});
  ++steps_taken_[kept];
  inverse_sizes_[kept] = 1 / (sizes_[kept] = size);
  release(gone);
}

double DistanceRows::height(double key) const {
  if (!is_squared_) return key;
  return std::sqrt(std::max(0.0, method_ == Linkage::ward ? 2 * key : key)) / factor_;
}

}  // namespace covary
