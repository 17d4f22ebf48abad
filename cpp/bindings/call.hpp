// Calls into the core without the GIL, and with Ctrl-C.
#pragma once

#include <pybind11/pybind11.h>

#include "covary/runtime.hpp"

namespace covary::bindings {

namespace py = pybind11;

/// The callback that checks for signals, and passes iterations to `observer` unless it is null or
/// None. What either raises travels through the core, and reaches the caller unchanged.
std::function<bool(const Progress&)> progress_callback(py::handle observer);

template <class Work>
auto without_gil(Work&& work, py::handle observer = {}) {
  const ProgressScope scope(progress_callback(observer));
  const py::gil_scoped_release released;
  return work();
}

/// Scoring a few cells takes less time than another thread would need to hand the GIL back.
template <class Work>
void score_without_gil(const DataView& data, Work&& work) {
  constexpr Index tiny_cells = 1024;
  data.rows() * data.cols() <= tiny_cells ? work() : without_gil(work);
}

}  // namespace covary::bindings
