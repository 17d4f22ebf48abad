#include <pybind11/stl/filesystem.h>

#include "base/file_io.hpp"
#include "model.hpp"

namespace covary::bindings {

void register_model_file(py::module_& module) {
  using Texts = std::vector<std::string>;
  py::class_<Levels>(module, "Levels")
      .def(py::init<Texts, bool>())
      .def_readonly("names", &Levels::names)
      .def_readonly("is_ordered", &Levels::is_ordered);
  py::class_<Description>(module, "Description")
      .def(py::init(
          [](Texts columns, Texts classes, std::string settings, std::vector<Levels> levels) {
            return Description{std::move(columns), std::move(classes), std::move(settings),
                               std::move(levels)};
          }))
      .def_readonly("levels", &Description::levels)
      .def_readonly("column_names", &Description::column_names)
      .def_readonly("class_labels", &Description::class_labels)
      .def_readonly("settings", &Description::settings);

  using Released = py::call_guard<py::gil_scoped_release>;
  module.def("replace_file", &replace_file, Released());
  py::class_<ModelFile>(module, "ModelFile")
      .def_static("from_bytes", &ModelFile::from_bytes)
      .def_static("open", &ModelFile::open, Released())
      .def("to_bytes", [](const ModelFile& file) { return py::bytes(file.to_bytes()); })
      .def("save", &ModelFile::save, Released())
      .def_static("pipeline", &ModelFile::pipeline)
      .def("steps", &ModelFile::steps)
      .def("kind", &ModelFile::kind)
      .def("description", &ModelFile::description);
}

}  // namespace covary::bindings
