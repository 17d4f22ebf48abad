// The reduction works from the last row up, so that what is left is always the top left corner.
// Each step's update of that corner is delayed, and fused with the next step's product, so a step
// reads the triangle once.
#include <cmath>

#include "numeric/eigen/tridiagonal.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = simd::lanes<double>;
/// Rows that share their loads of the vectors. The squares on the diagonal are stored in full.
constexpr Index group = std::min<Index>(width, simd::registers / 8);

/// All are zero past the corner.
struct Step {
  const double* u;  ///< The delayed update is A -= u'w + w'u.
  const double* w;
  const double* v;
};

/// Updates `rows` of the triangle, and adds their part of A v to `image`.
void update_and_multiply(Padded<double> a, Range rows, const Step step, double* image) {
  for (Index first = rows.first; first < rows.end(); first += group) {
    Pack u[group], w[group], v[group], dots[group];
    COVARY_UNROLL
    for (Index i = 0; i < group; ++i) {
      u[i] = -step.u[first + i];
      w[i] = -step.w[first + i];
      v[i] = step.v[first + i];
      dots[i] = 0.0;
    }
    const auto visit_pack = [&](Index col) {
      const Pack us = Pack::load(step.u + col), ws = Pack::load(step.w + col);
      const Pack vs = Pack::load(step.v + col);
      Pack mirrored = Pack::load(image + col);
      COVARY_UNROLL
      for (Index i = 0; i < group; ++i) {
        double* cells = a.row(first + i) + col;
        if constexpr (sizeof(Pack) == 64) simd::prefetch(cells, group * a.stride);  // A line each.
        const Pack cell = fma(u[i], ws, fma(w[i], us, Pack::load(cells)));
        cell.store(cells);
        dots[i] = fma(cell, vs, dots[i]);
        mirrored = fma(cell, v[i], mirrored);
      }
      return mirrored;
    };
    const Index diagonal = first / width * width;
    for (Index col = 0; col < diagonal; col += width) visit_pack(col).store(image + col);
    visit_pack(diagonal);
    COVARY_UNROLL
    for (Index i = 0; i < group; ++i) image[first + i] += dots[i].sum();
  }
}

double dot(const double* a, const double* b, Index size) {
  Pack sum = 0.0;
  for (Index i = 0; i < size; i += width) sum = fma(Pack::load(a + i), Pack::load(b + i), sum);
  return sum.sum();
}

/// y += factor * x, on whole packs.
void add_multiple(double* y, double factor, const double* x, Index size) {
  for (Index i = 0; i < size; i += width) {
    fma(Pack(factor), Pack::load(x + i), Pack::load(y + i)).store(y + i);
  }
}

/// Turns x, of `size` entries and zero padding, into v with (I - v'v) x' = (0, ..., 0, result)'.
double make_reflection(double* x, Index size) {
  constexpr double negligible = 1e-280;  // Squares this small may have underflowed.
  const double last = std::exchange(x[size - 1], 0.0), others = dot(x, x, size);
  if (others < negligible) {
    std::fill_n(x, size, 0.0);
    return last;
  }
  const double result = -std::copysign(std::sqrt(others + last * last), last);
  const double scale = 1 / std::sqrt(result * (result - last));
  x[size - 1] = last - result;
  for (Index i = 0; i < size; i += width) (Pack::load(x + i) * scale).store(x + i);
  return result;
}

}  // namespace

Tridiagonalization::Tridiagonalization(MatrixView<const double> matrix) : size_(matrix.rows) {
  constexpr Index most_tasks = 8;
  const Index padded = simd::padded<double>(size_), stride = odd_stride<double>(size_);
  cells_.setZero(padded, stride);
  parts_.setZero(5 + most_tasks, stride);
  const Padded<double> a{cells_.data(), stride};

  double largest = 0;
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j <= i; ++j) a.row(i)[j] = matrix(i, j);
    for (Index j = i / width * width; j < i; ++j) a.row(j)[i] = matrix(i, j);
    largest = std::max(largest, cells_.row(i).head(i + 1).cwiseAbs().maxCoeff());
  }
  factor_ = unit_factor(largest);
  for (Index i = 0; i < size_; ++i) cells_.row(i).head(simd::padded<double>(i + 1)) *= factor_;

  double *u = &parts_(2, 0), *w = &parts_(3, 0), *v = &parts_(4, 0), *image = &parts_(5, 0);
  for (Index i = size_ - 1; i >= 0; --i) {
    std::copy_n(a.row(i), simd::padded<double>(i + 1),
                v);  // Row i may be rewritten with its group.
    add_multiple(v, -u[i], w, i + 1);
    add_multiple(v, -w[i], u, i + 1);
    parts_(0, i) = v[i];
    std::fill(v + i, v + simd::padded<double>(i + 1), 0.0);
    if (i > 0) parts_(1, i) = make_reflection(v, i);
    std::copy_n(v, simd::padded<double>(i + 1), a.row(i));
    if (i == 0) break;
    u[i] = w[i] = 0;

    const Index length = simd::padded<double>(i);
    const double cycles = 1.5 * i * i / width;
    const Index tasks = task_count(cycles, most_tasks);
    parallel_for(tasks, cycles, [&](Index task) {
      const auto edge = [&](Index part) {  // Equal areas of the triangle.
        return round_up(static_cast<Index>(i * std::sqrt(1.0 * part / tasks)), group);
      };
      std::fill_n(image + task * stride, length, 0.0);
      update_and_multiply(a, {edge(task), edge(task + 1) - edge(task)}, {u, w, v},
                          image + task * stride);
    });
    for (Index task = 1; task < tasks; ++task) add_multiple(image, 1, image + task * stride, i);
    std::fill(image + i, image + length, 0.0);
    add_multiple(image, -0.5 * dot(image, v, i), v, i);
    std::copy_n(v, length, u);
    std::copy_n(image, length, w);
  }
}

void Tridiagonalization::transform_back(RowMatrix& vectors) const {
  constexpr Index block = 48, least_blocked_size = 128;
  if (size_ < least_blocked_size || vectors.rows() < tile_rows) {
    RowMatrix padded = RowMatrix::Zero(vectors.rows(), cells_.cols());
    padded.leftCols(size_) = vectors;
    for (Index i = 2; i < size_; ++i) {
      const double* v = &cells_(i, 0);
      for (Index row = 0; row < padded.rows(); ++row) {
        add_multiple(&padded(row, 0), -dot(&padded(row, 0), v, i), v, i);
      }
    }
    vectors = padded.leftCols(size_);
    return;
  }
  // A block of reflections is I - V' T V, where the inverse of T is I plus the strict upper
  // triangle of V V' (Puglisi 1992).
  for_each_block({0, size_}, block, [&](Range rows) {
    const auto v = cells_.block(rows.first, 0, rows.count, rows.end());
    const RowMatrix overlaps = product(v, v.transpose());
    RowMatrix t = RowMatrix::Identity(rows.count, rows.count);
    for (Index i = rows.count - 1; i >= 0; --i) {
      for (Index j = i + 1; j < rows.count; ++j) t.row(i) -= overlaps(i, j) * t.row(j);
    }
    auto affected = vectors.leftCols(rows.end());
    subtract_product(affected, product(product(affected, v.transpose()), t), v);
  });
}

}  // namespace covary
