// Sums are taken around a pilot estimate of each mean, and corrected afterwards. If the correction
// would cancel digits, the pass is repeated around the mean that it found.
#include "numeric/moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "numeric/centred.hpp"
#include "numeric/column_sums.hpp"
#include "numeric/missing.hpp"

namespace covary {
namespace {

constexpr int most_passes = 8;  ///< Each gains about 15 digits of the mean; one is the rule.

constexpr double most_loss = 32;  ///< The factor by which that correction may shrink the squares.
constexpr double least_square = 1e-290;  ///< Smaller squares have lost digits to underflow.

[[noreturn]] void fail_underflow(Index col) {
  fail({"the arithmetic underflows: column ", col, " varies too little; rescale the data"});
}

struct Pilot {
  RowMatrix centers;
  RowVector spread;  ///< The widest deviation seen in each column.
};

/// The mean of each group's first few rows, exact in a column where they are equal.
Pilot pilot_centers(const DataView& data, Weights weights, const LabelView& groups, RowSet rows) {
  constexpr Index sample = 8;
  Pilot pilot{RowMatrix::Zero(groups.classes(), data.cols()), RowVector::Zero(data.cols())};
  std::vector<Index> seen(groups.classes());
  for (Index i = 0, open = groups.classes(); i < rows.count && open > 0; ++i) {
    const Index row = rows[i], group = groups[row];
    if (seen[group] == sample || weight_of(weights, row) == 0) continue;
    open -= ++seen[group] == sample;
    const double step = 1.0 / seen[group], is_later = seen[group] > 1;
    data.visit([&](auto cells) {
      for (Index col = 0; col < cells.cols; ++col) {
        const double deviation = cells(row, col) - pilot.centers(group, col);
        pilot.centers(group, col) += deviation * step;
        pilot.spread[col] = std::max(pilot.spread[col], is_later * std::abs(deviation));
      }
    });
  }
  return pilot;
}

Index rows_with_weight(Weights weights, RowSet rows) {
  if (weights.empty()) return rows.count;
  Index count = 0;
  for (Index i = 0; i < rows.count; ++i) count += weights[rows[i]] > 0;
  return count;
}

struct Source {
  const DataView& data;
  Weights weights;
  const LabelView& groups;
  std::optional<RowSet> subset;

  Centred around(const Origin& origin) const {
    return {data, origin, weights, groups, false, subset};
  }
  Index source_row(Index index) const { return subset ? (*subset)[index] : index; }
};

/// Sums around the pilot's centres.
struct Sums {
  RowVector weights;
  RowMatrix sums;
  RowVector squares;

  RowMatrix shifts() const {
    return (weights.array() > 0).select(weights.cwiseInverse(), 0).asDiagonal() * sums;
  }
};

/// Moves the pilot's centres to the means, and `sums.squares` with them. Returns whether that kept
/// all but a digit or so.
bool recentre(const DataView& data, Sums& sums, const RowMatrix& shifts, Pilot& pilot) {
  if (!std::isfinite(sums.squares.sum())) fail_not_finite(data);
  bool accurate = true;
  for (Index col = 0; col < data.cols(); ++col) {
    const double around_pilot = sums.squares[col];
    if (around_pilot < least_square && (pilot.spread[col] > 0 || !shifts.col(col).isZero(0))) {
      fail_underflow(col);
    }
    sums.squares[col] = std::max(0.0, around_pilot - shifts.col(col).dot(sums.sums.col(col)));
    accurate &= around_pilot <= most_loss * sums.squares[col];
  }
  pilot.centers += shifts;
  return accurate;
}

/// Whether float32 products kept every column: none overflowed, and none that varies vanished.
bool survived_float32(const Sums& sums, const Pilot& pilot) {
  const RowVector mean_squares = sums.squares / std::max(1.0, sums.weights.sum());
  const auto varies = pilot.spread.array() > 0 || (sums.sums.array() != 0).colwise().any();
  return fits_float32(mean_squares) && !(varies && mean_squares.array() == 0).any();
}

Scatter dense_scatter(const Source& source, Precision precision, Pilot& pilot, RowVector& weights) {
  for (int pass = 1;; ++pass) {
    const Origin origin(view(pilot.centers));
    CrossProducts found = cross_products(source.around(origin), precision);
    auto products = as_eigen(found.products);
    Sums sums{std::move(found.weights), std::move(found.sums), products.diagonal()};
    if (precision == Precision::float32 && !survived_float32(sums, pilot)) {
      precision = Precision::float64;
      continue;
    }
    const RowMatrix shifts = sums.shifts();
    if (!recentre(source.data, sums, shifts, pilot) && pass < most_passes) continue;
    const RowMatrix roots = sums.weights.cwiseSqrt().asDiagonal() * shifts;
    subtract_product(products, roots.transpose(), roots);
    products.diagonal() = sums.squares;
    weights = std::move(sums.weights);
    return {std::move(found.products), false};
  }
}

Scatter root_scatter(const Source& source, Pilot& pilot, RowVector& weights) {
  const Index groups = source.groups.classes();
  for (int pass = 1;; ++pass) {
    const Origin origin(view(pilot.centers));
    Matrix cells = source.around(origin).to_dense();
    auto root = as_eigen(cells);
    Sums sums{RowVector::Zero(groups), RowMatrix::Zero(groups, root.cols()),
              RowVector::Zero(root.cols())};
    for (Index i = 0; i < root.rows(); ++i) {
      const Index row = source.source_row(i);
      sums.weights[source.groups[row]] += weight_of(source.weights, row);
      sums.sums.row(source.groups[row]) += std::sqrt(weight_of(source.weights, row)) * root.row(i);
      sums.squares += root.row(i).cwiseAbs2();
    }
    const RowMatrix shifts = sums.shifts();
    if (!recentre(source.data, sums, shifts, pilot) && pass < most_passes) continue;
    for (Index i = 0; i < root.rows(); ++i) {
      const Index row = source.source_row(i);
      root.row(i) -= std::sqrt(weight_of(source.weights, row)) * shifts.row(source.groups[row]);
    }
    weights = std::move(sums.weights);
    return {std::move(cells), true};
  }
}

double total_weight(Weights weights, Index rows) {
  return weights.empty() ? rows : std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace

bool fits_float32(const RowVector& mean_squares) {
  const auto squares = mean_squares.array();
  return (squares == 0 || (squares > 1e-24 && squares < 1e24)).all();
}

Moments moments_of(const DataView& data, Weights weights, const LabelView& groups,
                   Precision products, std::optional<RowSet> subset) {
  const RowSet rows = subset.value_or(Range{0, data.rows()});
  const double cols = static_cast<double>(data.cols());
  require_memory(8 * cols * (2 * std::min<double>(rows.count, cols) + 4 * groups.classes()),
                 "the covariance", "use fewer columns");
  Pilot pilot = pilot_centers(data, weights, groups, rows);
  const Source source{data, weights, groups, subset};
  RowVector totals;
  Scatter scatter = rows.count < data.cols() ? root_scatter(source, pilot, totals)
                                             : dense_scatter(source, products, pilot, totals);
  return {rows_with_weight(weights, rows), to_vector(totals), to_matrix(pilot.centers),
          std::move(scatter), data.precision() == Precision::float32};
}

Moments compute_moments(const DataView& data, Weights weights, const LabelView& groups,
                        Precision products) {
  check_training_data(data, weights);
  if (groups.size() > 0 || groups.classes() != 1) check_labels(groups, data.rows());
  if (products == Precision::float32 && data.precision() != products) {
    fail({"float32 products need float32 data"});
  }
  return moments_of(data, weights, groups, products);
}

ColumnMoments column_moments(const DataView& data, Weights weights) {
  const Range rows{0, data.rows()};
  Pilot pilot = pilot_centers(data, weights, {}, rows);
  for (int pass = 1;; ++pass) {
    const RowMatrix found = column_sums<false>(data, weights, Origin(view(pilot.centers)));
    Sums sums{RowVector::Constant(1, total_weight(weights, data.rows())), found.row(0),
              found.row(1)};
    if (!recentre(data, sums, sums.shifts(), pilot) && pass < most_passes) continue;
    return {{rows_with_weight(weights, rows),
             to_vector(sums.weights),
             to_matrix(pilot.centers),
             {},
             data.precision() == Precision::float32},
            std::move(sums.squares)};
  }
}

ObservedMoments observed_moments(const DataView& data, Weights weights, bool takes_empty) {
  RowVector means = RowVector::Zero(data.cols());
  for (Index col = 0; col < data.cols(); ++col) {
    Index row = 0;
    while (row < data.rows() && (std::isnan(data(row, col)) || weight_of(weights, row) == 0)) ++row;
    if (row == data.rows() && takes_empty) continue;
    if (row == data.rows()) fail_empty_column(col);
    if (std::isinf(means[col] = data(row, col))) fail_infinite(data);
  }
  RowMatrix sums;
  RowVector divisors, shifts, varies = RowVector::Zero(data.cols());
  for (int pass = 0; pass < 2; ++pass) {  // Around the first cell, and if need be the mean.
    sums = column_sums<true>(data, weights, Origin(view(means)));
    if (!std::isfinite(sums.row(1).sum())) fail_infinite(data);
    divisors = (sums.row(2).array() > 0).select(sums.row(2), 1.0);
    means += shifts = sums.row(0).cwiseQuotient(divisors);
    varies += shifts.cwiseAbs();
    const auto removed = shifts.array() * sums.row(0).array();
    if ((sums.row(1).array() <= most_loss * (sums.row(1).array() - removed)).all()) break;
  }
  for (Index col = 0; col < data.cols(); ++col) {
    if (sums(1, col) < least_square && varies[col] > 0) fail_underflow(col);
  }
  const double total = total_weight(weights, data.rows());
  return {sums.row(2), std::move(means),
          (sums.row(1).cwiseQuotient(divisors) - shifts.cwiseAbs2()).cwiseMax(0), total,
          observations(total, rows_with_weight(weights, Range{0, data.rows()}))};
}

}  // namespace covary
