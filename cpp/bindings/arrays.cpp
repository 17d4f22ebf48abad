#include "arrays.hpp"

#include "covary/runtime.hpp"

namespace covary::bindings {
namespace {

template <class T>
MatrixView<const T> typed_view(const py::array& array) {
  constexpr Index size = sizeof(T);
  return {static_cast<const T*>(array.data()), array.shape()[0], array.shape()[1],
          array.strides()[0] / size, array.strides()[1] / size};
}

template <class T>
Result typed_output(Index rows, Index cols) {
  require_memory(1.0 * rows * cols * sizeof(T), "the result", "score the rows in chunks");
  py::array_t<T> array({rows, cols});
  return {array, {array.mutable_data(), rows, cols}};
}

py::object finish(py::array array, py::handle owner) {
  if (owner) array.attr("setflags")(false);
  return array;
}

}  // namespace

std::optional<DataView> try_view(py::handle object) {
  using Api = py::detail::npy_api;
  if (Py_TYPE(object.ptr()) != Api::get().PyArray_Type_) return std::nullopt;
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (array.ndim() != 2 || !(array.flags() & Api::NPY_ARRAY_ALIGNED_)) return std::nullopt;
  const py::dtype type = array.dtype();
  if (type.byteorder() == '>') return std::nullopt;
  if (type.num() == Api::NPY_DOUBLE_) return typed_view<double>(array);
  if (type.num() == Api::NPY_FLOAT_) return typed_view<float>(array);
  return std::nullopt;
}

DataView view_of(py::handle object) {
  if (const auto view = try_view(object)) return *view;
  throw py::type_error("expected a 2-D array of float32 or float64");
}

std::span<const double> span_of(const OptionalDoubles& array) {
  if (!array) return {};
  return {array->data(), static_cast<std::size_t>(array->size())};
}

Vector vector_of(const OptionalDoubles& array) {
  const std::span cells = span_of(array);
  return {cells.begin(), cells.end()};
}

Matrix matrix_of(const OptionalDoubles& array) {
  if (!array) return {};
  Matrix result(array->shape(0), array->shape(1));
  std::copy_n(array->data(), result.rows() * result.cols(), result.data());
  return result;
}

Metric metric_of(const py::tuple& values) {
  const auto [name, p, inverse, categorical] =
      values.cast<std::tuple<std::string, double, OptionalDoubles, std::vector<std::int32_t>>>();
  return {name, p, matrix_of(inverse), categorical};
}

Result make_output(Precision precision, Index rows, Index cols) {
  return precision == Precision::float32 ? typed_output<float>(rows, cols)
                                         : typed_output<double>(rows, cols);
}

py::object to_python(const Matrix& value, py::handle owner) {
  return finish(py::array_t<double>({value.rows(), value.cols()}, value.data(), owner), owner);
}

py::object to_python(const Vector& value, py::handle owner) {
  return finish(py::array_t<double>(std::ssize(value), value.data(), owner), owner);
}

py::object to_python(const std::vector<std::int32_t>& value, py::handle owner) {
  return finish(py::array_t<std::int32_t>(std::ssize(value), value.data(), owner), owner);
}

}  // namespace covary::bindings
