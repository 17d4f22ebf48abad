#pragma once

#include <array>
#include <functional>

#include "covary/scorer.hpp"

namespace covary {

/// One model, behind what all models have in common.
struct Step {
  explicit Step(const ModelFile& file);

  struct Method {
    Index width = 0;  ///< 0 if the model lacks it.
    std::function<void(const DataView&, const OutputView&)> call;
  };
  const Method& operator[](Output output) const {
    return methods.at(static_cast<std::size_t>(output));
  }

  Index inputs = 0;
  Index classes = 0;
  std::function<void(const DataView&, std::span<std::int32_t>)> predict;
  std::array<Method, 6> methods;
  double cycles_per_row = 0;  ///< Roughly, from the size of the model.
};

}  // namespace covary
