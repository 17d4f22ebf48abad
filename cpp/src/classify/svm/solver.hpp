#pragma once

#include "classify/svm/dual.hpp"
#include "classify/svm/gram.hpp"

namespace covary {

struct SolverLimits {
  double tol;
  Index max_iter;
  bool shrinking;
  double cache_bytes;
};

/// Solves `dual` on the `quick` kernel, if there is one, and confirms or finishes that on the
/// `exact` one. Returns the steps of SMO.
Index solve_dual(Dual& dual, const Gram<float>* quick, const Gram<double>& exact,
                 const SolverLimits& limits);

/// Takes K b from `values`, which are for `rows`.
template <class T>
void subtract_expansion(const Gram<T>& gram, const Dual& dual, std::span<const Index> rows,
                        std::span<double> values) {
  std::vector<Index> support;
  Vector amounts;
  for (Index i = 0; i < dual.size(); ++i) {
    if (dual.multipliers[i] == 0) continue;
    support.push_back(dual.rows[i]);
    amounts.push_back(dual.multipliers[i]);
  }
  gram.subtract(support, amounts, rows, values);
}

}  // namespace covary
