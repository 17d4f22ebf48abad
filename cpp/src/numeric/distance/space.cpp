#include "numeric/distance/space.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/eigen/symmetric.hpp"
#include "numeric/moments.hpp"

namespace covary {
namespace {

constexpr std::pair<std::string_view, Sum> sums[] = {
    {"euclidean", Sum::squares},   {"sqeuclidean", Sum::squares}, {"cityblock", Sum::sizes},
    {"chebyshev", Sum::largest},   {"minkowski", Sum::powers},    {"cosine", Sum::squares},
    {"correlation", Sum::squares}, {"mahalanobis", Sum::squares}, {"hamming", Sum::mismatches},
    {"jaccard", Sum::jaccard},     {"gower", Sum::gower},         {"braycurtis", Sum::bray_curtis},
    {"precomputed", Sum::sizes}};

Sum sum_for(const std::string& name) {
  const auto* found = std::ranges::find(sums, name, &std::pair<std::string_view, Sum>::first);
  if (found == std::end(sums)) fail({"there is no metric '", name, "'"});
  return found->second;
}

/// Each column's least and greatest finite cell, as two rows.
RowMatrix bounds_of(const DataView& data) {
  using Pack = simd::Pack<double>;
  constexpr Index block_rows = 16, block_cols = 256;
  const Origin zero{Vector(data.cols())};
  RowMatrix bounds(2, simd::padded<double>(data.cols()));
  bounds.row(0).setConstant(infinity);
  bounds.row(1).setConstant(-infinity);
  parallel_blocks(data.cols(), block_cols, 0.5 * data.rows(), [&](Range cols) {
    alignas(64) double tile[block_rows * block_cols];
    for_each_block({0, data.rows()}, block_rows, [&](Range rows) {
      load_rows<double>(data, rows, cols, zero, {tile, block_cols});
      for (Index j = 0; j < cols.count; j += simd::lanes<double>) {
        double *const lows = &bounds(0, cols.first + j), *const highs = &bounds(1, cols.first + j);
        Pack low = Pack::load(lows), high = Pack::load(highs);
        for (Index i = 0; i < rows.count; ++i) {
          const Pack cell = Pack::load(tile + i * block_cols + j);
          low = select(cell < low, cell, low);
          high = select(high < cell, cell, high);
        }
        low.store(lows);
        high.store(highs);
      }
    });
  });
  const auto found = bounds.leftCols(data.cols()).array();
  return found.isFinite().select(found, 0);
}

void fit_mahalanobis(Space& space, const DataView& reference, const Matrix& inverse) {
  if (!inverse.empty()) {
    if (inverse.cols() != space.cols) {
      fail({"the inverse covariance has ", inverse.cols(), " columns, but X has ", space.cols});
    }
    const Matrix checked = checked_covariance(inverse);
    const RowVector factors = standardizing(as_eigen(checked).diagonal());
    const Eigenpairs pairs = symmetric_eigen(scaled(checked, factors).view());
    space.center = to_vector(as_eigen(column_moments(reference, {}).moments.means));
    space.factors = to_vector(factors.cwiseInverse());
    space.whitening =
        to_matrix(pairs.vectors.transpose() * pairs.values.cwiseMax(0).cwiseSqrt().asDiagonal());
    return;
  }
  const Moments moments = moments_of(reference, {}, {}, Precision::float64);
  const RowVector factors = standardizing(as_eigen(moments.scatter.diagonal()));
  const auto cholesky = moments.scatter.is_root
                            ? std::nullopt
                            : Cholesky::of(scaled(moments.scatter.cells, factors), 1e-12);
  if (!cholesky) {
    fail(ErrorKind::degenerate,
         {"the covariance of the rows is singular, so there is no Mahalanobis ",
          "distance; drop constant and dependent columns, or give the inverse covariance VI"});
  }
  space.center = to_vector(as_eigen(moments.means));
  space.factors = to_vector(factors * std::sqrt(moments.degrees_of_freedom()));
  space.whitening = to_matrix(cholesky->inverse_upper());
}

/// Ranges become 1, and codes stay whole, so that every column's term is min(|difference|, 1).
void fit_gower(Space& space, const DataView& reference,
               const std::vector<std::int32_t>& categorical) {
  const RowMatrix bounds = bounds_of(reference);
  const auto halves = (bounds.row(1) / 2 - bounds.row(0) / 2).array();
  space.center = to_vector(bounds.row(0));
  space.factors = to_vector((halves > 1e-300).select(0.5 / halves, 1));
  for (const Index col : categorical) {
    if (col < 0 || col >= space.cols) {
      fail({"categorical names place ", col, ", but X has ", space.cols, " columns"});
    }
    space.factors[col] = 1;
  }
}

void check_cells(const Space& space, const DataView& data, std::string_view name) {
  if (space.metric != "gower") check_finite(data, name);
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      if (std::isinf(data(row, col))) {
        fail({name, " contains infinity at row ", row, ", column ", col});
      }
    }
  }
  fail_overflow(data);
}

/// Half the squared distance between rows of unit length is one less their cosine.
void normalize(Eigen::Ref<RowVector> row, bool centres, Index index, std::string_view name) {
  if (centres) row.array() -= row[0];
  const double largest = row.cwiseAbs().maxCoeff();
  if (largest == 0) {
    fail({"row ", index, " of ", name,
          centres ? " is constant, so has no correlation" : " is all zeros, so has no cosine",
          " with any other; drop it"});
  }
  row *= unit_factor(largest);
  if (centres) row.array() -= (row.array() + 0.0).mean();
  row *= 1 / row.norm();
}

}  // namespace

bool is_angular(const Space& space) {
  return space.metric == "cosine" || space.metric == "correlation";
}

Measure::Measure(const Space& space)
    : sum(sum_for(space.metric)),
      power(space.p),
      takes_root(space.metric == "euclidean" || space.metric == "mahalanobis"),
      factor(is_angular(space)               ? 0.5
             : space.metric == "sqeuclidean" ? space.unit * space.unit
             : sum == Sum::mismatches        ? 1.0 / space.cols
             : sum == Sum::bray_curtis       ? 1
                                             : space.unit) {}

Space fit_space(const DataView& reference, const Metric& metric) {
  check_training_data(reference, {});
  Space space;
  space.metric = metric.name;
  space.cols = reference.cols();
  if (metric.name == "minkowski") {
    if (!(metric.p >= 1)) fail({"p must be at least 1; got ", metric.p});
    space.metric = metric.p == 1          ? "cityblock"
                   : metric.p == 2        ? "euclidean"
                   : metric.p == infinity ? "chebyshev"
                                          : "minkowski";
    if (space.metric == "minkowski") space.p = metric.p;
  }
  const Sum sum = sum_for(space.metric);
  if (space.is_precomputed()) return space;
  require_memory(24.0 * reference.rows() * reference.cols(), "the rows' distances",
                 "use fewer rows or columns");
  if (space.metric == "mahalanobis") {
    fit_mahalanobis(space, reference, metric.inverse_covariance);
  } else if (sum == Sum::gower) {
    fit_gower(space, reference, metric.categorical);
  } else if (!is_angular(space) && sum != Sum::mismatches && sum != Sum::jaccard) {
    // A power of two rounds nothing, and keeps squares within range.
    const RowMatrix bounds = bounds_of(reference);
    const double spread = (bounds.row(1) / 2 - bounds.row(0) / 2).maxCoeff();
    const double factor = unit_factor(std::max(spread, 1e-100 * bounds.cwiseAbs().maxCoeff()));
    space.factors.assign(space.cols, spread > 0 ? factor : 1);
    space.unit = 1 / space.factors[0];
  }
  return space;
}

Preparer::Preparer(const Space& space)
    : space_(space),
      origin_(space.center.empty() ? Vector(space.cols) : space.center, space.factors) {}

void Preparer::write(const DataView& data, Range rows, double* out, std::string_view name) const {
  constexpr Index block_rows = 32;
  check_columns(data, space_.cols, name);
  parallel_blocks(rows.count, block_rows, space_.cols * (2 + space_.whitening.rows() / 16.0),
                  [&](Range part) {
                    write_block(data, {rows.first + part.first, part.count},
                                out + part.first * space_.cols, name);
                  });
}

void Preparer::write_block(const DataView& data, Range rows, double* out,
                           std::string_view name) const {
  constexpr double most = 1e150;
  const Index cols = space_.cols, stride = simd::padded<double>(cols);
  const Scratch<double> tile(rows.count * stride);
  load_rows<double>(data, rows, {0, cols}, origin_, {tile.data(), stride});
  auto cells = RowMatrix::Map(tile.data(), rows.count, stride).leftCols(cols);
  const std::string_view metric = space_.metric;
  if (!(RowVector::Map(tile.data(), rows.count * stride).squaredNorm() < most * most)) {
    if (metric == "gower"
            ? (cells.array().abs() >= most).any()
            : !cells.allFinite() || (!is_angular(space_) && !space_.factors.empty())) {
      check_cells(space_, data, name);
    }
    if (metric == "gower") cells = cells.array().isNaN().select(missing_cell, cells);
  }
  if (metric == "jaccard") cells = (cells.array() != 0).cast<double>();
  for (Index i = 0; i < rows.count && is_angular(space_); ++i) {
    normalize(cells.row(i), metric == "correlation", rows.first + i, name);
  }
  if (space_.whitening.empty()) {
    RowMatrix::Map(out, rows.count, cols) = cells;
  } else {
    multiply(view(cells), space_.whitening.view(), {out, rows.count, cols});
  }
}

Matrix prepare(const Space& space, const DataView& data, std::string_view name) {
  require_memory(8.0 * data.rows() * data.cols(), "the rows' distances", "pass the rows in chunks");
  Matrix rows(data.rows(), data.cols());
  Preparer(space).write(data, {0, data.rows()}, rows.data(), name);
  return rows;
}

}  // namespace covary
