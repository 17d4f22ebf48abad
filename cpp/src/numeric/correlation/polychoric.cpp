#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/checks.hpp"
#include "numeric/correlation/correlation.hpp"
#include "numeric/distributions.hpp"

namespace covary {
namespace {

constexpr Index most_levels = 31;
constexpr Index missing = most_levels;  ///< The code of a cell that is not counted.
constexpr double most_correlation = 0.9999;

using Values = Eigen::Array<double, 1, Eigen::Dynamic>;

/// A column as the ranks of its distinct values.
struct Ratings {
  std::vector<std::uint8_t> codes;
  Values thresholds;

  Index levels() const { return thresholds.size() + 1; }
};

/// With no codes if there are too many levels.
Ratings ratings_of(const DataView& data, Weights weights, Index col) {
  const auto is_counted = [&](Index row) {
    return !std::isnan(data(row, col)) && weight_of(weights, row) > 0;
  };
  Vector levels;
  const auto rank = [&](double cell) {
    return std::ranges::count_if(levels, [&](double level) { return level < cell; });
  };
  for (Index row = 0; row < data.rows(); ++row) {
    if (!is_counted(row) || std::ranges::count(levels, data(row, col))) continue;
    if (std::ssize(levels) == most_levels) return {};
    levels.insert(levels.begin() + rank(data(row, col)), data(row, col));
  }
  Ratings ratings{std::vector<std::uint8_t>(data.rows(), missing), Values(levels.size() - 1)};
  RowVector totals = RowVector::Zero(std::ssize(levels));
  for (Index row = 0; row < data.rows(); ++row) {
    if (!is_counted(row)) continue;
    ratings.codes[row] = static_cast<std::uint8_t>(rank(data(row, col)));
    totals[ratings.codes[row]] += weight_of(weights, row);
  }
  for (Index i = 0; i < ratings.thresholds.size(); ++i) {
    const double below = totals.head(i + 1).sum() / totals.sum();
    ratings.thresholds[i] = normal_quantile(std::clamp(below, epsilon, 1 - epsilon));
  }
  return ratings;
}

RowMatrix cross_table(const Ratings& first, const Ratings& second, Weights weights) {
  Eigen::Matrix<double, missing + 1, missing + 1, Eigen::RowMajor> table;
  table.setZero();
  for (Index row = 0; row < std::ssize(first.codes); ++row) {
    table(first.codes[row], second.codes[row]) += weight_of(weights, row);
  }
  return table.topLeftCorner(first.levels(), second.levels());
}

/// The bivariate normal distribution, on the grid of two columns' thresholds.
class Grid {
 public:
  Grid(const Values& h, const Values& k)
      : rows_(h.size()), cols_(k.size()), squares_(rows_ * cols_), products_(rows_ * cols_) {
    for (Index i = 0; i < rows_; ++i) {
      squares_.segment(i * cols_, cols_) = (h[i] * h[i] + k.square()) / 2;
      products_.segment(i * cols_, cols_) = h[i] * k;
    }
    independent_ = shares(h).transpose() * shares(k);
  }

  /// Each cell's probability at the correlation sin(angle), by Sheppard's integral. Its panels
  /// halve toward a right angle, where the integrand is not smooth.
  RowMatrix probabilities(double angle) const {
    // Half of Gauss and Legendre's rule of 8 points.
    constexpr std::array nodes{0.1834346424956498, 0.5255324099163290, 0.7966664774136267,
                               0.9602898564975363};
    constexpr std::array weights{0.3626837833783620, 0.3137066458778873, 0.2223810344533745,
                                 0.1012285362903763};
    Values integral = Values::Zero(squares_.size());
    for (double from = 0, to = 0; from < std::abs(angle); from = to) {
      to = std::min(std::abs(angle), (from + std::numbers::pi / 2) / 2);
      const double middle = std::copysign(from + to, angle) / 2;
      const double half = std::copysign(to - from, angle) / 2;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        integral += half * weights[i] *
                    (integrand(middle - half * nodes[i]) + integrand(middle + half * nodes[i]));
      }
    }
    return independent_ + by_cell(integral);
  }

  /// Their derivatives by the angle.
  RowMatrix slopes(double angle) const { return by_cell(integrand(angle)); }

 private:
  static RowVector shares(const Values& thresholds) {
    RowVector result(thresholds.size() + 1);
    result << thresholds.unaryExpr(&normal_cdf), 1;
    for (Index i = thresholds.size(); i > 0; --i) result[i] -= result[i - 1];
    return result;
  }

  Values integrand(double angle) const {
    const double sine = std::sin(angle), factor = 1 / (1 - sine * sine);
    return ((products_ * sine - squares_) * factor).max(-200.0).exp() * (std::numbers::inv_pi / 2);
  }

  RowMatrix by_cell(const Values& corners) const {
    RowMatrix cells = RowMatrix::Zero(rows_ + 1, cols_ + 1);
    const Eigen::Map<const RowMatrix> grid(corners.data(), rows_, cols_);
    cells.topLeftCorner(rows_, cols_) += grid;
    cells.bottomRightCorner(rows_, cols_) += grid;
    cells.topRightCorner(rows_, cols_) -= grid;
    cells.bottomLeftCorner(rows_, cols_) -= grid;
    return cells;
  }

  Index rows_;
  Index cols_;
  Values squares_;
  Values products_;
  RowMatrix independent_;
};

/// Finds the zero of the likelihood's slope: a step of Fisher scoring, then secants, in a bracket.
double most_likely_correlation(const RowMatrix& table, const Grid& grid) {
  // Less is lost in the integral's error. So a stray answer in a far corner has bounded influence.
  constexpr double least_probability = 1e-12;
  constexpr double tol = 1e-9;
  constexpr int most_steps = 100;
  const auto shares = table.array() / table.sum();
  double high = std::asin(most_correlation), low = -high, angle = 0;
  double last_angle = 0, last_score = 0;
  for (int step = 0; step < most_steps; ++step) {
    const RowMatrix slopes = grid.slopes(angle);
    const RowMatrix ratios =
        slopes.array() / (grid.probabilities(angle).array().max(0.0) + least_probability);
    const double score = (shares * ratios.array()).sum();
    (score >= 0 ? low : high) = angle;
    const double bend =
        step > 0 ? (last_score - score) / (angle - last_angle) : ratios.cwiseProduct(slopes).sum();
    double next = angle + score / bend;
    if (!(low <= next && next <= high && bend > 0)) next = (low + high) / 2;
    last_score = score;
    last_angle = std::exchange(angle, next);
    if (std::abs(angle - last_angle) < tol) break;
  }
  return std::sin(angle);
}

/// An empty cell in a 2 x 2 table would give a correlation of 1 however few the rows. So move half
/// an observation into it, keeping the margins (Brown and Benedetti 1977).
void fill_empty_cell(RowMatrix& table, double observation) {
  if (table.size() != 4 || (table.array() == 0).count() != 1) return;
  const double sign = table(0, 0) == 0 || table(1, 1) == 0 ? 1 : -1;
  const double least = (table.array() > 0).select(table, observation).minCoeff();
  const double moved = sign * std::min(least, observation) / 2;
  table.diagonal().array() += moved;
  table(0, 1) -= moved;
  table(1, 0) -= moved;
}

}  // namespace

PairCorrelations polychoric_correlations(const DataView& data, Weights weights,
                                         const ObservedMoments& columns) {
  const Index cols = data.cols();
  require_memory((32.0 * cols + data.rows()) * cols, "the polychoric correlations",
                 "use fewer columns");
  std::vector<Ratings> ratings(cols);
  parallel_for(cols, 20.0 * data.rows() * cols,
               [&](Index col) { ratings[col] = ratings_of(data, weights, col); });
  for (Index col = 0; col < cols; ++col) {
    if (!ratings[col].codes.empty()) continue;
    fail({"polychoric correlations are for rating scales, but column ", col, " has more than ",
          most_levels, " distinct values; drop it, or use Pearson's correlations"});
  }

  Matrix result(cols, cols);
  RowMatrix pair_weights = RowMatrix::Zero(cols, cols);
  parallel_for(cols, (data.rows() + 2e4) * cols * cols, [&](Index i) {
    if (ratings[i].levels() < 2) return;
    result(i, i) = 1;
    for (Index j = 0; j < i; ++j) {
      if (ratings[j].levels() < 2) continue;
      check_cancelled();
      RowMatrix table = cross_table(ratings[i], ratings[j], weights);
      pair_weights(i, j) = table.sum();
      if ((table.rowwise().sum().array() > 0).count() < 2 ||
          (table.colwise().sum().array() > 0).count() < 2) {
        continue;  // One is constant where both are present.
      }
      fill_empty_cell(table, columns.total_weight / columns.n_samples);
      result(i, j) = result(j, i) =
          most_likely_correlation(table, Grid(ratings[i].thresholds, ratings[j].thresholds));
    }
  });
  return {std::move(result), harmonic_mean_count(pair_weights, columns)};
}

}  // namespace covary
