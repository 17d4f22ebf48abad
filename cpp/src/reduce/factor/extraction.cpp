// Given the uniquenesses U, the best loadings come from the leading eigenpairs (t, v) of
//   U^-1/2 R U^-1/2, as sqrt(t - 1) v U^1/2, for maximum likelihood;
//   R - U, as sqrt(t) v, for least squares.
// What is left to minimise has the gradient diag(fitted - R), in the same units, and where the
// model fits, the Hessian Q * Q cell by cell, for the projection Q away from the vectors.
#include "reduce/factor/extraction.hpp"

#include <cmath>

#include "base/random.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/lbfgs.hpp"

namespace covary {
namespace {

class Profile : public Objective {
 public:
  Profile(const Correlations& correlations, const FactorAnalysisOptions& options)
      : correlations_(correlations),
        options_(options),
        count_(std::min(options.n_components, correlations.most_rank())),
        by_likelihood_(options.method == FactorMethod::maximum_likelihood) {}

  Evaluation evaluate(const RowVector& uniquenesses) override {
    const Index size = uniquenesses.size();
    const auto u = uniquenesses.array();
    units_ = by_likelihood_ ? uniquenesses.cwiseInverse() : RowVector::Ones(size).eval();
    Eigenpairs pairs = correlations_.leading(count_, units_.cwiseSqrt(),
                                             by_likelihood_ ? RowVector::Ones(size) : uniquenesses,
                                             wanted_residual_, guesses_);
    residual_ = correlations_.is_direct(count_) ? 0 : wanted_residual_;
    values_ = pairs.values.head((pairs.values.array() > 0).count());
    vectors_ = pairs.vectors.topRows(values_.size());

    RowVector fitted = RowVector::Zero(size);
    leverages_ = fitted;
    for (Index i = 0; i < values_.size(); ++i) {
      leverages_ += vectors_.row(i).cwiseAbs2();
      fitted += values_[i] * vectors_.row(i).cwiseAbs2();
    }
    const auto t = values_.array();
    const double largest = units_.maxCoeff() + (t.size() ? t[0] : 0);
    rounding_ = 32 * epsilon * largest;
    leeway_ = (1 - leverages_.array()).max(1e-7);
    return {by_likelihood_ ? u.log().sum() + units_.sum() + (t.log1p() - t).sum()
                           : ((1 - u).square().sum() - t.square().sum()) / 2,
            rounding_ * (by_likelihood_ ? 1 : largest) * (1 + count_) + 4 * epsilon * units_.sum(),
            (fitted.array() + (u - 1) * units_.array()) * units_.array(),
            leeway_.cwiseProduct(units_).cwiseAbs2()};
  }

  RowVector couple(const RowVector& x) const override {
    const RowVector relative = x.cwiseProduct(units_);
    const RowMatrix weighted = vectors_ * relative.asDiagonal();
    const RowMatrix images = product(product(weighted, vectors_.transpose()), vectors_);
    RowVector sums = -leverages_.cwiseAbs2().cwiseProduct(relative);
    for (Index i = 0; i < images.rows(); ++i) sums += images.row(i).cwiseProduct(vectors_.row(i));
    return sums.cwiseProduct(units_);
  }

  bool accept(const Evaluation& at, const RowVector& free_gradient) override {
    trace.push_back(at.value);
    report({"factor analysis", std::ssize(trace), options_.max_iter, at.value});
    const double error =
        ((free_gradient.array().abs() / units_.array() - rounding_) / leeway_.array()).maxCoeff();
    // The eigenvectors need be only a little more accurate than the next point will be.
    wanted_residual_ = std::min(
        wanted_residual_, std::max(0.1 * error, options_.tol) * std::sqrt(leeway_.minCoeff()));
    return error <= options_.tol && residual_ <= 10 * options_.tol;
  }

  /// At the point evaluated last.
  RowMatrix loadings() const {
    return values_.cwiseSqrt().asDiagonal() * vectors_ * standardizing(units_).asDiagonal();
  }

  Vector trace;

 private:
  const Correlations& correlations_;
  const FactorAnalysisOptions& options_;
  Index count_;
  bool by_likelihood_;
  RowMatrix guesses_;
  double wanted_residual_ = 0.05;

  double residual_ = 0;
  double rounding_ = 0;  ///< Of an eigenvalue.
  RowVector units_;
  RowVector values_;  ///< The positive t - 1, or t.
  RowMatrix vectors_;
  RowVector leverages_;
  RowVector leeway_;  ///< The diagonal of Q.
};

Extraction search(const Correlations& correlations, const FactorAnalysisOptions& options,
                  RowVector uniquenesses) {
  const Index size = correlations.size();
  const double least = options.min_uniqueness;
  Profile profile(correlations, options);
  RowVector lower = RowVector::Constant(size, least);
  const RowVector upper =
      RowVector::Constant(size, options.method == FactorMethod::maximum_likelihood ? 1 : infinity);
  Convergence convergence = minimize(profile, uniquenesses, lower, upper, options.max_iter);
  if (options.method == FactorMethod::maximum_likelihood) {
    return {profile.loadings(), std::move(uniquenesses), std::move(profile.trace), convergence};
  }

  // Least squares can explain more than all of a column's variance. Taking more off its diagonal
  // acts as the multiplier of the constraint that it should not (Harman and Fukuda 1966).
  RowMatrix loadings = profile.loadings();
  for (RowVector excess;; loadings = profile.loadings()) {
    excess = (loadings.colwise().squaredNorm().array() - (1 - least)).max(least - lower.array());
    if (excess.cwiseAbs().maxCoeff() <= 10 * options.tol || !convergence.converged) break;
    lower += excess;
    const Convergence more =
        minimize(profile, uniquenesses, lower, upper, options.max_iter - convergence.iterations);
    convergence = {more.converged && convergence.iterations < options.max_iter,
                   convergence.iterations + more.iterations};
  }
  // The squares off the diagonal, less a constant.
  const RowVector gaps = 1 - uniquenesses.array() - loadings.colwise().squaredNorm().array();
  const double value = profile.trace.back() - gaps.squaredNorm() / 2;
  for (Index col = 0; col < size; ++col) {
    const double explained = loadings.col(col).squaredNorm();
    const bool bound = explained > 1 - least || uniquenesses[col] <= lower[col];
    if (bound && explained > 0) loadings.col(col) *= std::sqrt((1 - least) / explained);
    uniquenesses[col] = bound ? least : 1 - explained;
  }
  return {std::move(loadings), std::move(uniquenesses), {value}, convergence};
}

/// Rows whose products are the inverse of R, or nothing if that has an eigenvalue below `least`.
std::optional<RowMatrix> inverse_root(Matrix matrix, double least) {
  as_eigen(matrix).diagonal().array() += 1e-10;
  const auto cholesky = Cholesky::of(std::move(matrix), least);
  return cholesky ? std::optional(cholesky->inverse_upper()) : std::nullopt;
}

/// What regression on the other columns leaves of each, which bounds its uniqueness, shrunk as by
/// Joreskog (1963). With many columns any start will do.
RowVector first_start(const Correlations& correlations, Index factors) {
  constexpr Index most_cols = 200;
  const Index size = correlations.size();
  if (!correlations.matrix().empty() && (size <= most_cols || correlations.is_direct(factors))) {
    if (const auto root = inverse_root(correlations.matrix(), 1e-9)) {
      return (1 - 0.5 * factors / size) * root->rowwise().squaredNorm().cwiseInverse();
    }
  }
  return RowVector::Constant(size, 0.5);
}

/// With a factor for every dimension, all uniquenesses that leave R - U positive semi-definite fit
/// exactly, so there is nothing to search for. Takes the largest multiple of the usual start.
Extraction saturated(const Correlations& correlations, FactorAnalysisOptions options) {
  RowVector uniquenesses = RowVector::Zero(correlations.size());
  if (!correlations.matrix().empty()) {
    if (const auto root = inverse_root(correlations.matrix(), 0)) {
      const RowMatrix unit = root->rowwise().normalized();
      const double most = largest_eigen(view(product(unit, unit.transpose())), 1).values[0];
      uniquenesses = (most * root->rowwise().squaredNorm()).cwiseInverse();
    }
    options.tol = infinity;
  }
  return search(correlations, options, std::move(uniquenesses));
}

}  // namespace

Extraction extract_factors(const Correlations& correlations, const FactorAnalysisOptions& options,
                           const RowVector& start) {
  constexpr Index most_cheap_cols = 100, extra_starts = 4;
  constexpr double tie = 1e-9;  // Searches that end this near have found the same optimum.
  const Index size = correlations.size();
  if (options.n_components >= std::min(size - 1, correlations.most_rank()) && start.size() == 0) {
    return saturated(correlations, options);
  }
  std::vector<Extraction> found;
  const auto add_starts = [&](Index count) {
    const Index first = std::ssize(found);
    found.resize(first + count);
    const double cycles = size <= most_cheap_cols ? 10 * count * symmetric_eigen_cycles(size) : 0;
    parallel_for(count, cycles, [&](Index task) {
      const Index i = first + task;
      Random random = Random::stream(options.seed, i);
      RowVector guess = RowVector::NullaryExpr(size, [&] { return i < 2 ? 1 : random.uniform(); });
      if (i == 0) guess = start.size() ? start : first_start(correlations, options.n_components);
      found[i] = search(correlations, options, std::move(guess));
    });
  };

  // Local optima are common with few columns, above all where there is a Heywood case.
  const bool explores = options.n_init == 0 && start.size() == 0 && size <= most_cheap_cols &&
                        spare_correlations(size, options.n_components) > 0;
  add_starts(explores ? 2 : std::max<Index>(1, options.n_init));
  if (explores && (std::abs(found[0].values.back() - found[1].values.back()) > 1e3 * tie ||
                   found[0].uniquenesses.minCoeff() <= options.min_uniqueness)) {
    add_starts(extra_starts);
  }
  Extraction* best = &found[0];
  for (Extraction& other : found) {
    if (other.values.back() < best->values.back() - tie * size) best = &other;
  }
  return std::move(*best);
}

}  // namespace covary
