#include "reduce/factor/posterior.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/missing.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index step = simd::lanes<double>;

[[noreturn]] void fail_graded() {
  fail(ErrorKind::degenerate,
       {"the largest columns vary over 1e7 times more than the noise, which ",
        "rounding cannot bear when cells are missing; standardise the columns, or use fewer "
        "components"});
}

}  // namespace

Posterior::Posterior(const Vector& mean, const RowMatrix& loadings, const RowVector& noise_variance,
                     bool flat_prior)
    : origin_(mean, to_vector(standardizing(noise_variance))),
      used_((noise_variance.array() > 0).cast<double>()),
      log_noise_(
          (used_.array() > 0).select((2 * std::numbers::pi * noise_variance).array().log(), 0)) {
  loadings_ = loadings * standardizing(noise_variance).cwiseProduct(used_).asDiagonal();
  Matrix precision = to_matrix(product(loadings_, loadings_.transpose()));
  auto diagonal = as_eigen(precision).diagonal();
  // A flat prior still outweighs rounding, so a factor that a row says nothing about scores 0.
  prior_ = flat_prior ? RowVector(1e-10 + 1e-13 * diagonal.array()) : RowVector::Ones(factors());
  diagonal += prior_;
  const auto cholesky = Cholesky::of(std::move(precision), 0);
  if (!cholesky) fail_graded();
  const RowMatrix root = cholesky->inverse_upper();
  gains_ = product(root, product(root.transpose(), loadings_));
  log_determinant_ = cholesky->log_determinant() + log_noise_.sum();
}

double Posterior::cycles(bool complete) const {
  const double k = factors(), systems = complete ? 0 : k * k * (cols() + 2 * k) / 2;
  return 2.0 * cols() + product_cycles<double>(2 * k * cols() + systems);
}

const RowMatrix& Posterior::terms() const {
  return terms_.get([&] {
    require_memory(8.0 * packed(factors()) * cols(), "handling missing cells",
                   "use fewer components");
    RowMatrix result(packed(factors()) + 1, cols());
    for (Index i = 0; i < factors(); ++i) {
      result.middleRows(packed(i), i + 1) =
          loadings_.topRows(i + 1) * loadings_.row(i).asDiagonal();
    }
    result.bottomRows(1) = log_noise_;
    return result;
  });
}

Inference::Inference(const Posterior& posterior, const DataView& data, RowSet rows, Scope scope)
    : width(simd::padded<double>(rows.count)),
      memory_(width * (2 * posterior.cols() + 3 + posterior.factors() +
                       (scope == Scope::complete ? 0 : packed(posterior.factors())))),
      cells{memory_.data(), width},
      mask(cells.at(posterior.cols(), 0)),
      moments(mask.at(posterior.cols() + 1, 0)),
      means(moments.at(scope == Scope::complete ? 0 : packed(posterior.factors()), 0)),
      log_likelihood(means.row(posterior.factors())),
      residual(log_likelihood + width) {
  load_lanes(data, rows, {0, posterior.cols()}, posterior.origin_, cells);
  if (scope == Scope::complete) {
    panel_product<double>(view(posterior.gains_), cells, width, means);
    std::fill_n(log_likelihood, width, posterior.log_determinant_);
  } else {
    solve_observed(posterior, scope);
  }
  measure(posterior, scope);
  if (scope == Scope::complete) return;
  if (!Eigen::Map<RowVector>(log_likelihood, width).allFinite()) fail_infinite(data);
}

/// Leaves the log-determinants in `log_likelihood`.
void Inference::solve_observed(const Posterior& posterior, Scope scope) {
  const Index factors = posterior.factors();
  for (Index i = 0; i < posterior.cols() * width; i += step) {
    const Pack cell = Pack::load(cells.data + i), seen = is_observed(cell);
    (seen & cell).store(cells.data + i);
    (seen & Pack(1.0)).store(mask.data + i);
  }
  panel_product<double>(view(posterior.terms()), mask, width, moments);
  std::copy_n(moments.row(packed(factors)), width, residual);
  panel_product<double>(view(posterior.loadings_), cells, width, means);
  for (Index lane = 0; lane < width; lane += step) {
    for (Index i = 0; i < factors; ++i) {
      Pack(posterior.prior_[i]).add_to(moments.row(packed(i, i)) + lane);
    }
    LaneCholesky cholesky(moments.at(0, lane), factors,
                          [&](Index i) { return posterior.prior_[i]; });
    if (cholesky.has_cancelled()) fail_graded();
    cholesky.solve(means.at(0, lane));
    (cholesky.log_determinant() + Pack::load(residual + lane)).store(log_likelihood + lane);
    if (scope == Scope::covariances) cholesky.invert();
  }
}

/// The squared Mahalanobis distance is |y - z W|^2 + |z|^2, in which nothing cancels.
void Inference::measure(const Posterior& posterior, Scope scope) {
  const Scratch<double> memory(posterior.cols() * width);
  const Padded<double> fitted{memory.data(), width};
  panel_product<double>(view(posterior.loadings_.transpose()), means, width, fitted);
  for (Index lane = 0; lane < width; lane += step) {
    Pack squares = 0.0, total = Pack::load(log_likelihood + lane);
    for (Index j = 0; j < posterior.cols(); ++j) {
      Pack gap =
          (Pack::load(cells.row(j) + lane) - Pack::load(fitted.row(j) + lane)) * posterior.used_[j];
      if (scope != Scope::complete) gap = gap * Pack::load(mask.row(j) + lane);
      squares = fma(gap, gap, squares);
    }
    for (Index i = 0; i < posterior.factors(); ++i) {
      const Pack z = Pack::load(means.row(i) + lane);
      total = fma(z, z, total);
    }
    squares.store(residual + lane);
    ((total + squares) * -0.5).store(log_likelihood + lane);
  }
}

}  // namespace covary
