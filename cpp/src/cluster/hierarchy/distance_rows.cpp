#include "base/fail.hpp"
#include "cluster/hierarchy/clusters.hpp"

namespace covary {

using Pack = simd::Pack<double>;

DistanceRows::DistanceRows(const Table& table, Linkage method, bool at_once)
    : table_(table),
      method_(method),
      at_once_(at_once),
      is_squared_(method >= Linkage::ward),
      factor_(is_squared_ ? table.unit_factor() : 1),
      stride_(round_up(table.rows(), Table::step)),
      sizes_(RowVector::Ones(stride_)),
      inverse_sizes_(sizes_),
      barriers_(RowVector::Zero(stride_)),
      rows_(table.rows()),
      steps_taken_(table.rows(), -1) {
  const Index count = table.rows(), stride = stride_ + simd::lanes<double>;
  steps_.reserve(count);
  if (!at_once) return;
  double* const cells = allocate_rows(ceil_div(count * stride, stride_));
  write_table(table, true, MatrixView<double>{cells, count, count, stride});
  for (Index i = 0; i < count; ++i) rows_[i] = cells + i * stride;
}

double* DistanceRows::allocate_rows(Index count) {
  blocks_.emplace_back(detail::allocate_aligned(count * stride_ * sizeof(double)),
                       detail::free_aligned);
  return static_cast<double*>(blocks_.back().get());
}

void DistanceRows::read_row(Index object) {
  const Index count = table_.rows();
  if (spare_rows_.empty()) {
    const Index rows = std::min(ceil_div(count, 8), ceil_div(4 << 20, stride_));
    double* const cells = allocate_rows(rows);
    for (Index i = rows - 1; i >= 0; --i) spare_rows_.push_back(cells + i * stride_);
  }
  double* const row = rows_[object] = spare_rows_.back();
  spare_rows_.pop_back();
  const double cycles = 3 * table_.cycles() * count;
  const Index tasks = task_count(cycles, 4);
  parallel_for(tasks, cycles, [&](Index task) {
    const Range cols = share(count, tasks, task, Table::step);
    table_.fill({object, 1}, cols, {row + cols.first, stride_});
  });
}

double* DistanceRows::current_row(Index cluster) {
  if (!rows_[cluster]) read_row(cluster);
  double* const row = rows_[cluster];
  if (steps_taken_[cluster] < 0) {
    Eigen::Map<Eigen::ArrayXd> cells(row, table_.rows());
    if (is_squared_) cells = (cells * factor_).square();
    std::fill(row + table_.rows(), row + stride_, infinity);
    row[cluster] = infinity;
    steps_taken_[cluster] = 0;
  }
  const auto missed = std::span(steps_).subspan(steps_taken_[cluster]);
  if (method_ == Linkage::complete) {
    for (const Step& step : missed) {
      row[step.kept] = std::max(row[step.kept], row[step.gone]);
    }
  } else {
    for (const Step& step : missed) {
      row[step.kept] =
          step.kept_weight * row[step.kept] + (step.gone_weight * row[step.gone] - step.offset);
    }
  }
  steps_taken_[cluster] = static_cast<std::int32_t>(steps_.size());
  return row;
}

void DistanceRows::release(Index cluster) {
  spare_rows_.push_back(std::exchange(rows_[cluster], nullptr));
  steps_taken_[cluster] = -1;
}

/// Ward's rows hold the squared distances between centroids, which his key weighs by the sizes.
Nearest DistanceRows::nearest_to(Index cluster) {
  constexpr Index run = Table::step, lanes = simd::lanes<double>;
  const double* const row = current_row(cluster);
  const bool is_ward = method_ == Linkage::ward;
  const double own = inverse_sizes_[cluster];
  const auto keys_at = [&](Index i) {
    const Pack cell = Pack::load(row + i) + Pack::load(&barriers_[i]);
    return is_ward ? cell / (Pack::load(&inverse_sizes_[i]) + own) : cell;
  };
  Pack least = infinity, runs = 0.0;
  for (Index first = 0; first < stride_; first += run) {
    Pack keys = keys_at(first);
    COVARY_UNROLL
    for (Index i = lanes; i < run; i += lanes) keys = min(keys, keys_at(first + i));
    runs = select(keys < least, Pack(1.0 * first), runs);
    least = min(least, keys);
  }
  const double key = least.least();
  if (key == infinity) fail({"the distances between clusters overflow; rescale the data"});
  const auto first = static_cast<Index>(select(Pack(key) < least, Pack(infinity), runs).least());
  alignas(64) double keys[run];
  for (Index i = 0; i < run; i += lanes) keys_at(first + i).store(keys + i);
  return {key, static_cast<std::int32_t>(first + std::countr_zero(lanes_at_most(keys, key)))};
}

void DistanceRows::find_nearest(const Places& queries, Nearest* nearest) {
  for_each_block({0, std::ssize(queries)}, 1, [&](Range one) {
    const Index cluster = queries[one.first];
    nearest[cluster] = nearest_to(cluster);
    if (sizes_[cluster] == 1 && !at_once_) release(cluster);
  });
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
  barriers_[gone] = infinity;
  release(gone);
}

double DistanceRows::height(double key) const {
  if (!is_squared_) return key;
  return std::sqrt(std::max(0.0, method_ == Linkage::ward ? 2 * key : key)) / factor_;
}

}  // namespace covary
