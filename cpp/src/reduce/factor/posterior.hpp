// What a factor model can tell about a row's factors from the cells that the row has.
#pragma once

#include "base/scratch.hpp"
#include "covary/lazy.hpp"
#include "numeric/dense.hpp"
#include "numeric/lane_cholesky.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Works on cells y that are centred and divided by the noise's deviation. With W the loadings in
/// those units, the factors have precision M = I + W W' and mean M^-1 W y, both summed over the
/// observed columns.
class Posterior {
 public:
  /// With `flat_prior` the I is all but left out, which gives Bartlett's estimates.
  Posterior(const Vector& mean, const RowMatrix& loadings, const RowVector& noise_variance,
            bool flat_prior = false);

  Index factors() const { return loadings_.rows(); }
  Index cols() const { return loadings_.cols(); }
  const Origin& origin() const { return origin_; }
  const RowMatrix& loadings() const { return loadings_; }
  /// M^-1 W, for a complete row.
  const RowMatrix& gains() const { return gains_; }
  /// Of 2 pi times the covariance.
  double log_determinant() const { return log_determinant_; }
  /// The cost of an `Inference`, for each row.
  double cycles(bool complete) const;

 private:
  friend class Inference;
  /// Each column's term of M's packed entries, and then of the log-determinant.
  const RowMatrix& terms() const;

  Origin origin_;
  RowMatrix loadings_;
  RowVector used_;  ///< 0 for a column that is ignored, else 1.
  RowVector log_noise_;
  RowVector prior_;
  RowMatrix gains_;
  double log_determinant_;
  detail::Lazy<RowMatrix> terms_;
};

/// The posterior of a few rows, each in a SIMD lane.
class Inference {
 public:
  enum class Scope {
    complete,     ///< Much the fastest, but a row with NaN gets NaN.
    means,        ///< Throws if a cell is infinite.
    covariances,  ///< The same, and fills in the covariances of `moments`.
  };
  static constexpr Index most_rows = 48;

  Inference(const Posterior& posterior, const DataView& data, RowSet rows, Scope scope);

  const Index width;  ///< The lanes in use.

 private:
  void solve_observed(const Posterior& posterior, Scope scope);
  void measure(const Posterior& posterior, Scope scope);

  Scratch<double> memory_;

 public:
  const Padded<double> cells;  ///< y, or 0 where missing.
  const Padded<double> mask;   ///< 1 where observed, with a spare row after the last column.
  /// The packed covariances, followed by `means` and `log_likelihood`.
  const Padded<double> moments;
  const Padded<double> means;
  double* const log_likelihood;
  double* const residual;  ///< The squares of y that the means leave unexplained.
};

}  // namespace covary
