#include "reduce/scaling/ordinal_stress.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "numeric/sort.hpp"

namespace covary {
namespace {

struct Keyed {
  double key;
  OrdinalStress::Pair pair;
  std::uint32_t place;  ///< Before sorting.
};

/// Unrolls the loops over the axes of a flat map.
template <class Function>
void with_dimensions(Index dimensions, Function&& function) {
  if (dimensions == 2) return function(std::integral_constant<Index, 2>());
  if (dimensions == 3) return function(std::integral_constant<Index, 3>());
  function(dimensions);
}

}  // namespace

OrdinalStress::OrdinalStress(const Pairs& pairs, bool weighted, bool secondary_ties)
    : Stress(pairs.size(), 1e-16),
      secondary_ties_(secondary_ties),
      object_weights_(RowVector::Zero(count_)) {
  require_memory((weighted ? 30.0 : 22.0) * count_ * count_, "non-metric scaling",
                 "use fewer objects");
  if (count_ > 65535) fail(ErrorKind::memory, {"non-metric scaling takes at most 65,535 objects"});
  detail::AlignedVector<Keyed> entries;
  entries.reserve(count_ * (count_ - 1) / 2);
  Vector unsorted;
  pairs.for_each([&](Index i, Index j, double cell, double weight) {
    const Pair pair{static_cast<std::uint16_t>(i), static_cast<std::uint16_t>(j)};
    entries.push_back({cell, pair, static_cast<std::uint32_t>(entries.size())});
    total_ += weight * cell * cell;
    if (!weighted) return;
    unsorted.push_back(weight);
    object_weights_[i] += weight;
    object_weights_[j] += weight;
  });
  if (!weighted) object_weights_.setConstant(count_ - 1);
  const Index size = std::ssize(entries), chunk = ceil_div(size, task_count(20.0 * size, 16));
  {
    detail::AlignedVector<Keyed> spare(size);
    sort_keyed<Keyed>(entries, spare);
  }
  pairs_.resize(size);
  for (Index i = 0, first = 0; i < size; ++i) {
    pairs_[i] = entries[i].pair;
    if (weighted) weights_.push_back(unsorted[entries[i].place]);
    if (i + 1 < size && entries[i + 1].key == entries[i].key) continue;
    if (i > first) ties_.push_back({first, i + 1 - first});
    first = i + 1;
    if (first == size || first >= edges_.back() + chunk) edges_.push_back(first);
  }
  distances_.resize(size);
}

template <class Visit>
void OrdinalStress::for_each_chunk(Visit&& visit) const {
  parallel_for(std::ssize(edges_) - 1, 10.0 * size(), [&](Index chunk) {
    visit(chunk, Range{edges_[chunk], edges_[chunk + 1] - edges_[chunk]});
  });
}

/// Pairs that tie may take any order, and the best is that of their distances.
void OrdinalStress::sort_ties(Range run) {
  static thread_local std::vector<Keyed> cells;
  cells.resize(std::max<std::size_t>(cells.size(), 2 * run.count));
  const auto entries = std::span(cells).first(run.count);
  for (Index i = 0; i < run.count; ++i) {
    entries[i] = {distances_[run.first + i], pairs_[run.first + i], static_cast<std::uint32_t>(i)};
  }
  sort_keyed<Keyed>(entries, std::span(cells).subspan(run.count, run.count), 1);
  for (Index i = 0; i < run.count; ++i) {
    distances_[run.first + i] = entries[i].key;
    pairs_[run.first + i] = entries[i].pair;
    if (!weights_.empty()) entries[i].key = weights_[run.first + entries[i].place];
  }
  for (Index i = 0; i < run.count && !weights_.empty(); ++i) {
    weights_[run.first + i] = entries[i].key;
  }
  if (cells.size() > 1 << 20) cells = {};
}

/// `points` has a row for each object.
void OrdinalStress::regress(const RowMatrix& points) {
  std::vector<std::vector<Pool>> parts(edges_.size() - 1);
  const double* const weights = weights_.empty() ? nullptr : weights_.data();
  for_each_chunk([&](Index chunk, Range range) {
    with_dimensions(points.cols(), [&](auto dimensions) {
      const double* const cells = points.data();
      for (Index i = range.first; i < range.end(); ++i) {
        const double *a = cells + pairs_[i].first * dimensions,
                     *b = cells + pairs_[i].second * dimensions;
        double square = 0;
        for (Index axis = 0; axis < dimensions; ++axis) {
          square += (a[axis] - b[axis]) * (a[axis] - b[axis]);
        }
        distances_[i] = std::sqrt(square);
      }
    });
    Index done = range.first;
    for (auto run = std::ranges::lower_bound(ties_, range.first, {}, &Range::first);
         run != ties_.end() && run->first < range.end(); ++run) {
      if (!secondary_ties_) {
        sort_ties(*run);
        continue;
      }
      for (; done < run->first; ++done) {
        push_pool(parts[chunk], {done + 1, weight(done) * distances_[done], weight(done)});
      }
      Pool pool{run->end(), 0, 0};
      for (; done < run->end(); ++done) {
        pool = {pool.end, pool.sum + weight(done) * distances_[done], pool.weight + weight(done)};
      }
      push_pool(parts[chunk], pool);
    }
    push_values(parts[chunk], distances_.data(), weights, {done, range.end() - done});
  });
  pools_.clear();
  for (const auto& part : parts) {
    for (const Pool& pool : part) push_pool(pools_, pool);
  }
}

Evaluation OrdinalStress::evaluate(const RowVector& x) {
  const Index axes = x.size() / padded_;
  const RowMatrix points = Eigen::Map<const RowMatrix>(x.data(), axes, padded_).transpose();
  regress(points);
  // The regression is orthogonal, so the squares of the disparities and of the errors sum to those
  // of the distances. The gradient needs their ratio first.
  const Index chunks = std::ssize(edges_) - 1;
  const auto for_each_run = [&](Range range, auto visit) {
    auto pool = std::ranges::upper_bound(pools_, range.first, {}, &Pool::end);
    for (Index first = range.first; first < range.end(); first = pool++->end) {
      visit(Range{first, std::min(pool->end, range.end()) - first}, pool->mean());
    }
  };
  RowVector errors = RowVector::Zero(chunks);
  for_each_chunk([&](Index chunk, Range range) {
    for_each_run(range, [&](Range run, double disparity) {
      const auto squares =
          (as_eigen(distances_).segment(run.first, run.count).array() - disparity).square();
      errors[chunk] +=
          weights_.empty()
              ? squares.sum()
              : (squares * as_eigen(weights_).segment(run.first, run.count).array()).sum();
    });
  });
  double total = errors.sum();
  for (const Pool& pool : pools_) total += pool.sum * pool.mean();
  const double value = errors.sum() / total;

  std::vector<RowMatrix> parts(chunks);
  for_each_chunk([&](Index chunk, Range range) {
    double* const slopes = parts[chunk].setZero(padded_, axes).data();
    with_dimensions(axes, [&](auto dimensions) {
      for_each_run(
          range, [&, cells = points.data(), kept = 1 - value](Range run, double disparity) {
            for (Index i = run.first; i < run.end(); ++i) {
              const double pull = weight(i) * (kept - disparity / (distances_[i] + 1e-150));
              const Index a = pairs_[i].first * dimensions, b = pairs_[i].second * dimensions;
              for (Index axis = 0; axis < dimensions; ++axis) {
                const double term = pull * (cells[a + axis] - cells[b + axis]);
                slopes[a + axis] += term;
                slopes[b + axis] -= term;
              }
            }
          });
    });
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) parts[0] += parts[chunk];
  const RowMatrix gradient = parts[0].transpose() * (2 / total);
  return {value, 0, Eigen::Map<const RowVector>(gradient.data(), x.size()),
          curvature(object_weights_, axes, total)};
}

void OrdinalStress::for_each_pair(FunctionRef<void(Index, Pair, double)> visit) const {
  Index place = 0;
  for (const Pool& pool : pools_) {
    for (const double disparity = pool.mean(); place < pool.end; ++place) {
      visit(place, pairs_[place], disparity);
    }
  }
}

Assessment OrdinalStress::assess(const Layout& layout) {
  regress(layout.transpose());
  RowVector points = RowVector::Zero(count_);
  double distances = 0;
  for_each_pair([&](Index place, Pair pair, double disparity) {
    const double square = weight(place) * std::pow(distances_[place] - disparity, 2);
    points[pair.first] += square;
    points[pair.second] += square;
    distances += weight(place) * distances_[place] * distances_[place];
  });
  const double square = points.sum() / 2 / distances;
  return {std::sqrt(total_ / distances), std::sqrt(square), square * total_,
          points / std::max(points.sum(), 1e-300)};
}

}  // namespace covary
