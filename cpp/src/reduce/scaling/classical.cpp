#include "reduce/scaling/classical.hpp"

#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/random.hpp"
#include "numeric/centred.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;

}  // namespace

template <class T>
const T* InnerProducts<T>::squares_of(Range rows, Range cols, const T* tile, T* room) const {
  if (has_squares_) return tile;
  const auto added = static_cast<T>(constant_);
  for (Index i = 0; i < rows.count * side; ++i) room[i] = (tile[i] + added) * (tile[i] + added);
  for (Index i = 0; i < rows.count && rows.first == cols.first; ++i) room[i * side + i] = 0;
  return room;
}

template <class T>
RowMatrix InnerProducts<T>::times(const RowMatrix& vectors) const {
  const Index count = tiles_.count(), width = simd::padded<T>(vectors.rows());
  RowCells<T> columns = RowCells<T>::Zero(count, width);
  columns.leftCols(vectors.rows()) = centred_rows(vectors).transpose().template cast<T>();
  const double cycles = 4 * product_cycles<T>(width);
  std::vector<RowCells<T>> parts(tiles_.chunks(cycles));
  tiles_.for_each_chunk(cycles, [&](Index chunk, Range strips) {
    const Index skipped = std::min(strips.first * side, count);
    parts[chunk].setZero(count - skipped, width);
    const Padded<const T> in{columns.data(), width};
    const Padded<T> out{parts[chunk].data(), width};
    alignas(64) T room[side * side];
    tiles_.for_each_tile(strips, [&](Range rows, Range cols, const T* tile) {
      const T* const squares = squares_of(rows, cols, tile, room);
      // Between short products, the next tile is fetched a piece at a time.
      constexpr Index piece = 16, line = 64 / sizeof(T);
      const MatrixView<const T> block{squares, rows.count, cols.count, side};
      const auto add = [&](MatrixView<const T> part, Range from, Range to, Index fetched) {
        for (Index first = 0; first < part.rows; first += piece) {
          for (Index i = 0; i < piece * side / 2; i += line)
            simd::prefetch(tile, side * side + fetched + first * side / 2 + i);
          panel_product<T>(part.block(first, 0, std::min(piece, part.rows - first), part.cols),
                           in.at(from.first, 0), width, out.at(to.first + first - skipped, 0),
                           Update::add);
        }
      };
      add(block, cols, rows, 0);
      if (rows.first != cols.first) add(block.transposed(), rows, cols, side * side / 2);
    });
  });
  for (std::size_t chunk = 1; chunk < parts.size(); ++chunk) {
    parts[0].bottomRows(parts[chunk].rows()) += parts[chunk];
  }
  return centred_rows(-0.5 * parts[0].leftCols(vectors.rows()).transpose().template cast<double>());
}

template <class T>
RowMatrix InnerProducts<T>::dense() const {
  require_memory(48.0 * tiles_.count() * tiles_.count(), "every eigenvalue",
                 "use landmarks, or fewer components");
  RowMatrix result(tiles_.count(), tiles_.count());
  alignas(64) T room[side * side];
  tiles_.for_each_tile(tiles_.all_strips(), [&](Range rows, Range cols, const T* tile) {
    const T* const squares = squares_of(rows, cols, tile, room);
    const auto block = -0.5 * Eigen::Map<const RowCells<T>>(squares, side, side)
                                  .topLeftCorner(rows.count, cols.count)
                                  .template cast<double>();
    result.block(rows.first, cols.first, rows.count, cols.count) = block;
    result.block(cols.first, rows.first, cols.count, rows.count) = block.transpose();
  });
  return centred_rows(centred_rows(std::move(result)).transpose());
}

template <class T>
Eigenpairs InnerProducts<T>::leading(Index count, double tol, double sign) const {
  constexpr Index few_objects = 64;
  const Index size = tiles_.count();
  if (size <= std::max(few_objects, 8 * count)) {
    return leading_eigen(view(RowMatrix(sign * dense())), count);
  }
  const LanczosOptions options{
      .block = std::max<Index>(8, simd::lanes<T>), .tol = tol, .floor = tol / 1000};
  return largest_eigen([&](const RowMatrix& vectors) -> RowMatrix { return sign * times(vectors); },
                       size, count, options);
}

template <class T>
Axes InnerProducts<T>::axes(Index count, double tol, double noise) const {
  const Eigenpairs pairs = leading(count, tol);
  const double zero =
      std::max(noise, (std::is_same_v<T, float> ? 10 : 1e4) * std::numeric_limits<T>::epsilon()) *
      pairs.values[0];
  const RowVector values = (pairs.values.array().abs() > zero).select(pairs.values, 0);
  return {values, values.cwiseMax(0).cwiseSqrt().asDiagonal() * centred_rows(pairs.vectors)};
}

template <class T>
typename InnerProducts<T>::Sums InnerProducts<T>::sums() const {
  const Index count = tiles_.count();
  RowMatrix parts = RowMatrix::Zero(tiles_.chunks(1), tiles_.padded() + side);
  tiles_.for_each_chunk(1, [&](Index chunk, Range strips) {
    alignas(64) T room[side * side];
    tiles_.for_each_tile(strips, [&](Range rows, Range cols, const T* tile) {
      const T* const squares = squares_of(rows, cols, tile, room);
      const double share = rows.first == cols.first ? 0.5 : 1;
      for (Index i = 0; i < rows.count; ++i) {
        const auto row = Eigen::Map<const Eigen::RowVectorX<T>>(squares + i * side, cols.count)
                             .template cast<double>() *
                         share;
        parts(chunk, rows.first + i) += row.sum();
        parts.row(chunk).segment(cols.first, cols.count) += row;
        parts(chunk, count) += 2 * row.squaredNorm() / share;
      }
    });
  });
  for (Index chunk = 1; chunk < parts.rows(); ++chunk) parts.row(0) += parts.row(chunk);
  const RowVector means = parts.row(0).head(count) / count;
  const double squares =
      parts(0, count) - 2 * count * means.squaredNorm() + means.sum() * means.sum();
  return {means, std::max(0.0, squares / 4)};
}

template class InnerProducts<float>;
template class InnerProducts<double>;

Triangulation triangulation_of(const Axes& axes, const RowVector& row_means, double unit) {
  const RowVector gains = (axes.values.array() > 0).select(-0.5 / axes.values.array(), 0);
  const RowMatrix weights = gains.asDiagonal() * axes.coordinates;
  return {to_matrix(weights), to_vector(-product(row_means, weights.transpose())), unit};
}

void validate_triangulation(const Triangulation& map, Index axes, Index anchors) {
  require_intact(map.weights.rows() == axes && map.weights.cols() == anchors &&
                     std::ssize(map.offset) == axes && map.unit > 0,
                 "axes");
}

void triangulate(const Triangulation& map, double* dissimilarities, const OutputView& out,
                 Index row) {
  Eigen::Map<RowVector> squares(dissimilarities, map.weights.cols());
  squares = (squares * (1 / map.unit)).cwiseAbs2();
  out.visit([&](auto cells) {
    for (Index axis = 0; axis < cells.cols; ++axis) {
      const double value =
          map.unit * (as_eigen(map.weights).row(axis).dot(squares) + map.offset[axis]);
      if (!std::isfinite(value)) {
        fail({"the arithmetic overflows: row ", row, " is too far from the training objects"});
      }
      narrow_into(cells(row, axis), value);
    }
  });
}

Vector orient(Matrix& embedding, bool turns, Triangulation* map) {
  auto points = as_eigen(embedding);
  RowVector center = RowVector::Zero(points.cols());
  RowMatrix turn = RowMatrix::Identity(points.cols(), points.cols());
  if (turns) {
    for (const auto point : points.rowwise()) center += point / points.rows();
    points.rowwise() -= center;
    const RowMatrix sized = points * unit_factor(points.cwiseAbs().maxCoeff());
    turn = symmetric_eigen(cross_products(view(sized)).view()).vectors;
    points = product(points, turn.transpose());
  }
  Vector squares;
  for (Index axis = 0; axis < points.cols(); ++axis) {
    const RowVector column = points.col(axis);
    const double sign = sign_of_largest(column);
    points.col(axis) *= sign;
    turn.row(axis) *= sign;
    squares.push_back(column.squaredNorm());
    if (!std::isfinite(squares.back())) {
      fail({"the arithmetic overflows: the map's squares are too large; rescale the data"});
    }
  }
  if (map) {
    const RowVector offset = as_eigen(map->offset) - center / map->unit;
    map->weights = to_matrix(product(turn, as_eigen(map->weights)));
    map->offset = to_vector(product(offset, turn.transpose()));
  }
  return squares;
}

Places draw_landmarks(Index size, Index count, Index n_components, std::uint64_t seed) {
  if (count < 0 || (count > 0 && count <= n_components)) {
    fail({"n_landmarks=", count, " must be more than n_components=", n_components});
  }
  Places chosen;
  Random random(seed);
  for (Index i = 0; i < size && count < size; ++i) {
    if (random.uniform() * (size - i) < count - std::ssize(chosen)) {
      chosen.push_back(static_cast<std::int32_t>(i));
    }
  }
  return chosen;
}

void check_map_size(Index objects, Index n_components) {
  if (objects < 2) fail(ErrorKind::degenerate, {"a map needs at least 2 samples; got 1 sample"});
  if (n_components < 1 || n_components > objects) {
    fail({"n_components=", n_components, " must be between 1 and n_samples=", objects});
  }
}

}  // namespace covary
