#include "classify/svm/primal_start.hpp"

#include "classify/linear_svm/problem.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

/// Makes the multipliers sum to 0: with the free ones, or failing that with any.
void balance(Dual& dual) {
  double excess = as_eigen(dual.multipliers).sum();
  for (const bool only_free : {true, false}) {
    for (Index i = 0; i < dual.size() && excess != 0; ++i) {
      if (only_free && !dual.is_free(i)) continue;
      const double wanted = dual.multipliers[i] - excess;
      dual.multipliers[i] = std::clamp(wanted, dual.lower(i), dual.upper(i));
      excess = dual.multipliers[i] - wanted;
    }
  }
}

}  // namespace

void start_from_primal(Dual& dual, const DataView& data, const Vector& center) {
  constexpr double tol = 1e-8;
  const Index cols = data.cols();
  Matrix cells = gather_rows(data, dual.rows);
  auto rows = as_eigen(cells);
  rows.rowwise() -= as_eigen(center);

  const Vector origin(cols), weights = to_vector(as_eigen(dual.prices).cwiseAbs());
  std::vector<std::int32_t> codes(dual.size());
  std::ranges::transform(dual.prices, codes.begin(), [](double price) { return price > 0; });
  const LinearSvcOptions options{
      .squared_hinge = false, .intercept_scaling = infinity, .max_iter = 200};
  Plane plane{RowVector::Zero(cols + 1)};
  fit_plane({cells, {codes, 2}, weights, origin, options, 1}, 1, tol, plane, nullptr);
  if (!plane.convergence.converged) return;

  for (Index i = 0; i < dual.size(); ++i) dual.multipliers[i] = dual.prices[i] * plane.slopes[i];
  balance(dual);
  const RowMatrix sums = product(rows, product(as_eigen(dual.multipliers), rows).transpose());
  for (Index i = 0; i < dual.size(); ++i) dual.gradient[i] = 2 * codes[i] - 1 - sums(i, 0);
}

}  // namespace covary
