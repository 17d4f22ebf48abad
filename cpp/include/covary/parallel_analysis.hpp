#pragma once

#include <cstdint>

#include "covary/factor_analysis.hpp"

namespace covary {

struct ParallelAnalysisOptions {
  Index n_iter = 100;      ///< Data sets of noise.
  double quantile = 0.95;  ///< Of their eigenvalues, which a real one must exceed.
  bool scale = true;       ///< Compare the eigenvalues of correlations, not of covariances.
  Correlation correlation = Correlation::pearson;
  /// Make noise by shuffling each column, not from the normal distribution. Always so for
  /// polychoric correlations and for data with NaN.
  bool permute = false;
  std::uint64_t seed = 0;
};

struct ParallelAnalysis {
  Index n_components = 0;  ///< The leading eigenvalues that exceed their thresholds.
  Vector eigenvalues;
  Vector thresholds;
};

/// Horn's (1965) choice of the dimension: compares the eigenvalues with those of independent
/// columns. Normal noise is drawn as a Wishart matrix, so its cost does not grow with the rows.
ParallelAnalysis parallel_analysis(const DataView& data,
                                   const ParallelAnalysisOptions& options = {});

ParallelAnalysis parallel_analysis_of_covariance(const DataView& covariance, double n_samples,
                                                 const ParallelAnalysisOptions& options = {});

}  // namespace covary
