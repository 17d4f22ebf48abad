#pragma once

#include "covary/factor_analysis.hpp"
#include "reduce/factor/correlations.hpp"

namespace covary {

/// The correlations that there are, less the model's parameters.
inline double spare_correlations(double cols, double factors) {
  factors = std::min(factors, cols);
  return ((cols - factors) * (cols - factors) - cols - factors) / 2;
}

/// Unrotated factors of standardised columns.
struct Extraction {
  RowMatrix loadings;  ///< Factors x columns. Factors that explain nothing are left out.
  RowVector uniquenesses;
  /// What the method minimises. For maximum likelihood, `Correlations::discrepancy`.
  Vector values;
  Convergence convergence;
};

/// `start` is the first guess at the uniquenesses, or empty.
Extraction extract_factors(const Correlations& correlations, const FactorAnalysisOptions& options,
                           const RowVector& start);

}  // namespace covary
