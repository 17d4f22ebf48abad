#include <pybind11/stl/filesystem.h>

#include "model.hpp"

namespace covary::bindings {

void register_model_file(py::module_& module) {
  using Texts = std::vector<std::string>;
  py::class_<Description>(module, "Description")
      .def(py::init([](Texts columns, Texts classes, std::string settings) {
        return Description{std::move(columns), std::move(classes), std::move(settings)};
      }))
      .def_readonly("column_names", &Description::column_names)
      .def_readonly("class_labels", &Description::class_labels)
      .def_readonly("settings", &Description::settings);

  using Released = py::call_guard<ReleasedGil>;
  py::class_<ModelFile>(module, "ModelFile")
      .def_static("from_bytes", &ModelFile::from_bytes)
      .def_static("open", &ModelFile::open, Released())
      .def("to_bytes", [](const ModelFile& file) { return py::bytes(file.to_bytes()); })
      .def("save", &ModelFile::save, Released())
      .def("kind", &ModelFile::kind)
      .def("description", &ModelFile::description);
}

}  // namespace covary::bindings
