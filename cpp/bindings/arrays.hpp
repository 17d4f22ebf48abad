// NumPy arrays as the core's views, and the core's values as Python's.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>

#include "covary/distances.hpp"

namespace covary::bindings {

namespace py = pybind11;

/// Python has converted these already, so no cast is ever made.
using Doubles = py::array_t<double, py::array::c_style>;
using Codes = py::array_t<std::int32_t, py::array::c_style>;
using OptionalDoubles = std::optional<Doubles>;

/// Nothing unless `object` is exactly an ndarray: 2-D, aligned, and of native float32 or float64.
std::optional<DataView> try_view(py::handle object);
DataView view_of(py::handle object);
std::span<const double> span_of(const OptionalDoubles& array);
/// These two are empty for None.
Vector vector_of(const OptionalDoubles& array);
Matrix matrix_of(const OptionalDoubles& array);
Metric metric_of(const py::tuple& values);

/// Copies named values from Python into the fields of an options struct.
struct Settings {
  py::dict values;

  template <class T>
  void operator()(const char* name, T& field) const {
    if constexpr (std::is_same_v<T, Vector>) {
      field = vector_of(values[name].cast<OptionalDoubles>());
    } else if constexpr (std::is_same_v<T, Matrix>) {
      field = matrix_of(values[name].cast<OptionalDoubles>());
    } else if constexpr (std::is_enum_v<T>) {
      field = T(values[name].cast<int>());
    } else {
      field = values[name].cast<T>();
    }
  }
};

struct Result {
  py::array array;
  OutputView view;
};

/// A new array for results.
Result make_output(Precision precision, Index rows, Index cols);

/// An array that takes over `values`, without a copy.
template <class T>
py::array_t<T> adopt(std::vector<T> values) {
  auto own = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(own.get(), [](void* kept) { delete static_cast<std::vector<T>*>(kept); });
  const std::vector<T>& kept = *own.release();
  return py::array_t<T>(std::ssize(kept), kept.data(), owner);
}

/// Arrays become read-only views that keep `owner` alive, or copies if there is no owner.
py::object to_python(const Matrix& value, py::handle owner = {});
py::object to_python(const Vector& value, py::handle owner = {});
py::object to_python(const std::vector<std::int32_t>& value, py::handle owner = {});
template <class T>
py::object to_python(const T& value, py::handle = {}) {
  return py::cast(value);
}

}  // namespace covary::bindings
