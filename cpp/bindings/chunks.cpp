#include "chunks.hpp"

namespace covary::bindings {

void register_chunks(py::module_& module) {
  py::class_<Chunks>(module, "Chunks")
      .def(py::init([](Index cols, py::function ask, const std::vector<double>& sizes) {
        const auto with_gil = [ask](const std::string& question) {
          const py::gil_scoped_acquire held;
          return ask(py::bytes(question)).cast<std::string>();
        };
        return Chunks{cols, with_gil, {sizes.begin(), sizes.end()}};
      }));
  module.def("answer", [](std::string_view question, Index number, py::handle rows,
                          const OptionalDoubles& weights, const LabelCodes* labels, py::handle y) {
    const Chunk chunk{number, view_of(rows), span_of(weights),
                      labels ? labels->view() : LabelView(), try_view(y)};
    return py::bytes(without_gil([&] { return answer(question, chunk); }));
  });
  module.def("merge_answers", [](std::string_view first, std::string_view second) {
    return py::bytes(without_gil([&] { return merge_answers(first, second); }));
  });
  module.def("serially", [](py::function call, py::args arguments) {
    const SerialScope scope;
    return call(*arguments);
  });
}

}  // namespace covary::bindings
