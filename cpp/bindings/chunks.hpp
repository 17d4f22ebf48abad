#pragma once

#include "covary/chunks.hpp"
#include "model.hpp"

namespace covary::bindings {

/// What a fit that also takes chunks is given: those, or an array.
struct Rows {
  explicit Rows(py::handle rows) {
    if (!(data = try_view(rows))) chunks = rows.cast<const Chunks*>();
  }

  std::optional<DataView> data;
  const Chunks* chunks = nullptr;
};

}  // namespace covary::bindings
