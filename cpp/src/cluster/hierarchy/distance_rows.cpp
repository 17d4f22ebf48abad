#include "base/fail.hpp"
#include "cluster/hierarchy/clusters.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index run = Table::step, lanes = simd::lanes<double>;

/// Reading in order fills the cache far sooner than scattered reads do. Processors would drop so
/// long a burst of prefetches.
void warm_up(const volatile double* cells, Index count) {
  for (Index i = 0; i < count; i += 64 / sizeof(double)) static_cast<void>(cells[i]);
}

/// Ward's weights depend on the `size` of the third cluster.
template <class Value>
COVARY_INLINE MergeWeights<Value> ward_weights(MergeParts parts, Value size) {
  const Value share = Value(1.0) / (size + (parts.kept_size + parts.gone_size));
  return {(size + parts.kept_size) * share, (size + parts.gone_size) * share,
          size * share * parts.key};
}

/// For a third cluster of one object.
MergeWeights<double> weights_for(Linkage method, MergeParts parts) {
  if (method == Linkage::ward) return ward_weights(parts, 1.0);
  const bool by_halves = method == Linkage::weighted || method == Linkage::median;
  const double size = parts.kept_size + parts.gone_size;
  const double own = by_halves ? 0.5 : parts.kept_size / size;
  const double theirs = by_halves ? 0.5 : parts.gone_size / size;
  return {own, theirs, method > Linkage::ward ? own * theirs * parts.key : 0};
}

}  // namespace

DistanceRows::DistanceRows(const Table& table, Linkage method, bool at_once)
    : method_(method),
      at_once_(at_once),
      is_squared_(method >= Linkage::ward),
      factor_(is_squared_ ? table.unit_factor() : 1),
      squares_(is_squared_ ? std::make_unique<SquaredTable>(table, factor_) : nullptr),
      table_(is_squared_ ? *squares_ : table),
      stride_(round_up(table.rows(), Table::step)),
      visits_per_step_(2 / std::min(1 + stride_ / 512.0, 8.0)),
      sizes_(RowVector::Ones(stride_)),
      barriers_(RowVector::Zero(stride_)),
      rows_(table.rows()),
      steps_taken_(table.rows(), -1),
      formed_(table.rows()) {
  const Index count = table.rows(), stride = stride_ + simd::lanes<double>;
  steps_.reserve(count);
  parts_.reserve(count);
  unions_.reserve(count / 2);
  spare_rows_.reserve(count);
  if (!at_once) return;
  double* const cells = allocate_rows(ceil_div(count * stride, stride_));
  write_table(table_, true, MatrixView<double>{cells, count, count, stride});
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
    std::fill(row + table_.rows(), row + stride_, infinity);
    row[cluster] = infinity;
    steps_taken_[cluster] = 0;
  }
  const Index taken =
      std::exchange(steps_taken_[cluster], static_cast<std::int32_t>(steps_.size()));
  const auto missed = std::span(steps_).subspan(taken);
  if (missed.empty()) return row;
  constexpr Index long_idle = 64;  // Merges, after which a row has probably left the cache.
  if (std::ssize(missed) > long_idle) warm_up(row, stride_);
  // The unions that are left from those merges hold the same keys, if they are few enough to visit.
  const auto most_visits = static_cast<Index>(visits_per_step_ * missed.size());
  if (std::ssize(unions_) <= most_visits || unions_.end()[-1 - most_visits].step < taken) {
    for (auto one = unions_.rbegin(); one != unions_.rend() && one->step >= taken; ++one) {
      row[one->cluster] = one->row[cluster];
    }
  } else if (method_ == Linkage::complete) {
    for (const Step& step : missed) row[step.kept] = std::max(row[step.kept], row[step.gone]);
  } else if (const double size = sizes_[cluster]; method_ == Linkage::ward && size > 1) {
    const MergeParts* parts = &parts_[taken];
    for (const Step& step : missed) {
      row[step.kept] = ward_weights(*parts++, size).apply(row[step.kept], row[step.gone]);
    }
  } else {
    for (const Step& step : missed) {
      row[step.kept] = step.weights.apply(row[step.kept], row[step.gone]);
    }
  }
  return row;
}

void DistanceRows::release(Index cluster) {
  spare_rows_.push_back(std::exchange(rows_[cluster], nullptr));
  steps_taken_[cluster] = -1;
}

Nearest DistanceRows::nearest_to(Index cluster, double limit) {
  const double *const row = current_row(cluster), *const barriers = barriers_.data();
  const auto keys_at = [=](Index i) { return Pack::load(row + i) + Pack::load(barriers + i); };
  const Index start = earliest_ / run * run;
  Pack least = infinity, runs = 0.0, place = 1.0 * start;
  for (Index first = start; first < stride_; first += run, place = place + 1.0 * run) {
    Pack even = keys_at(first), odd = keys_at(first + lanes);
    COVARY_UNROLL
    for (Index i = 2 * lanes; i < run; i += 2 * lanes) {
      even = min(even, keys_at(first + i));
      odd = min(odd, keys_at(first + i + lanes));
    }
    runs = select(min(even, odd) < least, place, runs);
    least = min(least, min(even, odd));
  }
  const double key = least.least();
  if (!(key < infinity)) fail({"the distances between clusters overflow; rescale the data"});
  if (!(key < limit)) return {limit};
  const auto first = static_cast<Index>(first_place(key, least, runs));
  const std::uint32_t ties = lanes_at_most(
      row + first, [&](Index lane) { return key - Pack::load(barriers + first + lane); });
  return {key, static_cast<std::int32_t>(first + std::countr_zero(ties))};
}

void DistanceRows::find_nearest(const Places& queries, Nearest* nearest) {
  // Rows that are all in memory catch up without touching anything that another reads.
  parallel_blocks(std::ssize(queries), 16, at_once_ ? stride_ / 2.0 : 0, [&](Range part) {
    for (const Index cluster : std::span(queries).subspan(part.first, part.count)) {
      nearest[cluster] = nearest_to(cluster);
      if (sizes_[cluster] == 1 && !at_once_) release(cluster);
    }
  });
}

void DistanceRows::merge(Index kept, Index gone) {
  const double *const other = current_row(gone), *const sizes = sizes_.data();
  double* const row = current_row(kept);
  const MergeParts parts{sizes[kept], sizes[gone], row[gone]};
  const Step step{static_cast<std::int32_t>(kept), static_cast<std::int32_t>(gone),
                  weights_for(method_, parts)};
  const auto update = [&](auto key_of) {
    for (Index i = earliest_ / lanes * lanes, end = table_.rows(); i < end; i += lanes) {
      key_of(Pack::load(row + i), Pack::load(other + i), Pack::load(sizes + i)).store(row + i);
    }
  };
  if (method_ == Linkage::complete) {
    update([](Pack own, Pack theirs, Pack) { return max(own, theirs); });
  } else if (method_ == Linkage::ward) {
    update([parts](Pack own, Pack theirs, Pack size) {
      return ward_weights(parts, size).apply(own, theirs);
    });
  } else {
    update([step](Pack own, Pack theirs, Pack) { return step.weights.apply(own, theirs); });
  }

  for (const Index part : {kept, gone}) {
    if (sizes_[part] == 1) continue;
    unions_.erase(std::ranges::lower_bound(unions_, formed_[part], {}, &Union::step));
  }
  formed_[kept] = steps_taken_[kept]++;
  unions_.push_back({formed_[kept], step.kept, row});
  steps_.push_back(step);
  parts_.push_back(parts);
  sizes_[kept] += sizes_[gone];
  barriers_[gone] = infinity;
  while (barriers_[earliest_] > 0) ++earliest_;
  release(gone);
}

double DistanceRows::height(double key) const {
  if (!is_squared_) return key;
  return std::sqrt(std::max(0.0, key)) / factor_;
}

}  // namespace covary
