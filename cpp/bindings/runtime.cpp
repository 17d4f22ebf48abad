#include "covary/runtime.hpp"

#include "base/checks.hpp"
#include "covary/error.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto message = py::bytes(error.what()).attr("decode")("utf-8", "replace");
    switch (error.kind()) {
      case ErrorKind::value:
      case ErrorKind::degenerate:
        return py::set_error(PyExc_ValueError, message);
      case ErrorKind::memory:
        return py::set_error(PyExc_MemoryError, message);
      case ErrorKind::file:
        return py::set_error(PyExc_OSError, py::make_tuple(error.system_code(), message));
      case ErrorKind::cancelled:
      case ErrorKind::cpu:
        return py::set_error(PyExc_RuntimeError, message);
    }
  }
}

}  // namespace

void register_runtime(py::module_& module) {
  py::register_local_exception_translator(translate);
  module.def("set_num_threads", &set_num_threads);
  module.def("num_threads", &num_threads);
  module.def("require_memory", &require_memory);
  module.def("check_weights", [](const OptionalDoubles& weights, Index rows) {
    check_weights(span_of(weights), rows);
    check_some_weight(span_of(weights));
  });
  module.def("check_finite",
             [](py::handle array, const std::string& name) { check_finite(view_of(array), name); });
  module.def("is_readable", [](py::handle array) { return try_view(array).has_value(); });
  module.def("build_info", [] {
    using namespace py::literals;
    const BuildInfo info = build_info();
    return py::dict("version"_a = info.version, "cpu_level"_a = info.cpu_level,
                    "compiler"_a = info.compiler, "eigen"_a = info.eigen);
  });
}

}  // namespace covary::bindings
