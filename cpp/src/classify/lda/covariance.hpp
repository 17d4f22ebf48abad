#pragma once

#include "covary/lda.hpp"
#include "numeric/whitener.hpp"

namespace covary {

inline Covariance covariance_of(const Lda& model) {
  return {model.shrunk_scatter.cols() > 0 ? model.shrunk_scatter : model.moments.scatter,
          model.scatter_factor, model.ridge};
}

}  // namespace covary
