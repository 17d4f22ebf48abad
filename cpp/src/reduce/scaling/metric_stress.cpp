#include "reduce/scaling/metric_stress.hpp"

#include <cmath>

#include "base/scratch.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;
using Line = Eigen::Array<double, 1, side>;

}  // namespace

template <class T>
MetricStress<T>::MetricStress(const Pairs& pairs, const PairTiles<T>& tiles, bool weighted)
    : Stress(pairs.size(), 16 * std::pow(std::numeric_limits<T>::epsilon(), 2)),
      tiles_(tiles),
      object_weights_(RowVector::Constant(count_, count_ - 1)) {
  if (weighted) weights_.emplace(count_, "use fewer objects, or no weights");
  RowMatrix sums = RowMatrix::Zero(tiles.chunks(2), padded_ + side);
  tiles.for_each_chunk(2, [&](Index chunk, Range strips) {
    alignas(64) double cells[side * side], weights[side * side];
    tiles.for_each_tile(strips, [&](Range rows, Range cols, const T* tile) {
      if (!weighted) {
        const Eigen::Map<const Eigen::Array<T, side * side, 1>> all(tile);
        sums(chunk, padded_) +=
            all.template cast<double>().square().sum() * (rows.first == cols.first ? 0.5 : 1);
        return;
      }
      pairs.fill(rows, cols, cells, weights);
      std::copy_n(weights, side * side, weights_->tile(rows.first / side, cols.first / side));
      for (Index i = 0; i < rows.count; ++i) {
        const Eigen::Map<Line> weight(weights + i * side), cell(cells + i * side);
        sums(chunk, rows.first + i) += weight.sum();
        sums.row(chunk).segment(cols.first, side).array() += weight;
        sums(chunk, padded_) += (weight * cell.square()).sum();
      }
    });
  });
  for (Index chunk = 1; chunk < sums.rows(); ++chunk) sums.row(0) += sums.row(chunk);
  total_ = sums(0, padded_);
  if (weighted) object_weights_ = sums.row(0).head(count_);
}

/// Returns the tile's squares. Adds its rows' gradients to `own`, a pack for each axis of each, and
/// takes its columns' from `gradient`.
template <class T>
template <bool weighted>
double MetricStress<T>::add_tile(const RowCells<T>& points, Range rows, Range cols, const T* tile,
                                 const T* weights, Index weight_stride, T* own,
                                 RowCells<T>& gradient) const {
  using Pack = simd::Pack<T>;
  constexpr Index lanes = simd::lanes<T>, packs = 4;
  const Index dimensions = points.rows(), stride = points.cols();
  const T* const cells = points.data();
  T* const slopes = gradient.data();
  Pack squares = T{0};
  for (Index i = 0; i < rows.count; ++i, own += dimensions * lanes) {
    for (Index first = 0; first < cols.count; first += packs * lanes) {
      Pack pulls[packs];
      COVARY_UNROLL
      for (Index j = 0; j < packs; ++j) pulls[j] = std::numeric_limits<T>::min();
      for (Index axis = 0; axis < dimensions; ++axis) {
        const Pack place = cells[axis * stride + rows.first + i];
        COVARY_UNROLL
        for (Index j = 0; j < packs; ++j) {
          const Pack gap =
              place - Pack::load(cells + axis * stride + cols.first + first + j * lanes);
          pulls[j] = fma(gap, gap, pulls[j]);
        }
      }
      Pack sum = T{0};
      COVARY_UNROLL
      for (Index j = 0; j < packs; ++j) {
        const Pack distance = sqrt(pulls[j]),
                   error = distance - Pack::load(tile + i * side + first + j * lanes);
        const Pack pull =
            weighted ? error * Pack::load(weights + i * weight_stride + first + j * lanes) : error;
        sum = fma(pull, error, sum);
        pulls[j] = pull / distance;
      }
      squares = squares + sum;
      for (Index axis = 0; axis < dimensions; ++axis) {
        const Pack place = cells[axis * stride + rows.first + i];
        Pack total = T{0};
        COVARY_UNROLL
        for (Index j = 0; j < packs; ++j) {
          const Index at = axis * stride + cols.first + first + j * lanes;
          const Pack term = pulls[j] * (place - Pack::load(cells + at));
          total = total + term;
          (Pack::load(slopes + at) - term).store(slopes + at);
        }
        total.add_to(own + axis * lanes);
      }
    }
  }
  return squares.sum();
}

template <class T>
Evaluation MetricStress<T>::evaluate(const RowVector& x) {
  constexpr Index lanes = simd::lanes<T>;
  const Index dimensions = x.size() / padded_;
  const RowCells<T> points = Eigen::Map<const RowMatrix>(x.data(), dimensions, padded_).cast<T>();
  const double cycles = (8.0 + 2 * dimensions) / lanes;
  std::vector<RowCells<T>> parts(tiles_.chunks(cycles));
  RowVector squares = RowVector::Zero(std::ssize(parts));
  tiles_.for_each_chunk(cycles, [&](Index chunk, Range strips) {
    RowCells<T>& gradient = parts[chunk].setZero(dimensions, padded_);
    const Scratch<T> own(side * dimensions * lanes);
    alignas(64) T mask[side];
    double sum = 0;
    tiles_.for_each_tile(strips, [&](Range rows, Range cols, const T* tile) {
      const bool is_diagonal = rows.first == cols.first;
      if (is_diagonal) std::fill_n(own.data(), side * dimensions * lanes, T{0});
      if (weights_) {
        sum += add_tile<true>(points, rows, cols, tile,
                              weights_->tile(rows.first / side, cols.first / side), side,
                              own.data(), gradient);
      } else if (is_diagonal || cols.count < side) {
        for (Index j = 0; j < side; ++j) mask[j] = j >= cols.count ? 0 : is_diagonal ? T{0.5} : 1;
        sum += add_tile<true>(points, rows, cols, tile, mask, 0, own.data(), gradient);
      } else {
        sum += add_tile<false>(points, rows, cols, tile, nullptr, 0, own.data(), gradient);
      }
      for (Index i = 0; i < rows.count * dimensions && cols.end() == count_; ++i) {
        gradient(i % dimensions, rows.first + i / dimensions) +=
            simd::Pack<T>::load(&own[i * lanes]).sum();
      }
    });
    squares[chunk] = sum;
  });
  RowVector gradient = RowVector::Zero(x.size());
  for (const auto& part : parts) {
    gradient +=
        Eigen::Map<const Eigen::RowVectorX<T>>(part.data(), x.size()).template cast<double>();
  }
  return {squares.sum() / total_, 0, gradient * (2 / total_),
          curvature(object_weights_, dimensions, total_)};
}

template class MetricStress<float>;
template class MetricStress<double>;

/// With r = d - dissimilarity, all follows from the weighted sums of r^2, r dissimilarity and
/// dissimilarity^2, in which a small stress loses no digits.
Assessment assess_metric(const Pairs& pairs, const Layout& layout) {
  const Index count = pairs.size(), strips = ceil_div(count, side), padded = layout.cols();
  const double cycles = (pairs.table.cycles() + 3) * count * count / 2;
  const Index chunks = task_count(cycles, std::min<Index>(16, strips));
  std::vector<RowMatrix> parts(chunks);
  parallel_for(chunks, cycles, [&](Index chunk) {
    RowMatrix& sums = parts[chunk].setZero(3, padded);
    alignas(64) double cells[side * side], weights[side * side];
    for (Index top = chunk * side; top < count; top += chunks * side) {
      const Range rows{top, std::min(side, count - top)};
      for_each_block({top, count - top}, side, [&](Range cols) {
        pairs.fill(rows, cols, cells, weights);
        for (Index i = 0; i < rows.count; ++i) {
          const Eigen::Map<Line> weight(weights + i * side), cell(cells + i * side);
          Line error = Line::Zero();
          for (Index axis = 0; axis < layout.rows(); ++axis) {
            error += (layout.row(axis).segment<side>(cols.first).array() - layout(axis, top + i))
                         .square();
          }
          error = error.sqrt() - cell;
          const auto add = [&](Index kind, const Line& terms) {
            sums(kind, top + i) += terms.sum();
            sums.row(kind).segment<side>(cols.first).array() += terms;
          };
          add(0, weight * error * error);
          add(1, weight * error * cell);
          add(2, weight * cell * cell);
        }
      });
    }
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) parts[0] += parts[chunk];
  const RowMatrix& sums = parts[0];
  const double errors = sums.row(0).sum() / 2, mixed = sums.row(1).sum() / 2,
               total = sums.row(2).sum() / 2;
  const double distances = errors + 2 * mixed + total, shift = mixed / total;
  const RowVector points =
      (sums.row(0) - 2 * shift * sums.row(1) + shift * shift * sums.row(2)).head(count).cwiseMax(0);
  const double square = std::max(0.0, errors - shift * mixed) / distances;
  return {(total + mixed) / distances, std::sqrt(square), square * total,
          points / std::max(points.sum(), 1e-300)};
}

}  // namespace covary
