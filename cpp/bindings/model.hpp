// What every model's Python class has in common.
#pragma once

#include <functional>
#include <type_traits>

#include "arrays.hpp"
#include "call.hpp"
#include "covary/model_file.hpp"

namespace covary::bindings {

void register_runtime(py::module_& module);
void register_model_file(py::module_& module);
void register_chunks(py::module_& module);
void register_reduce(py::module_& module);
void register_factor(py::module_& module);
void register_manifold(py::module_& module);
void register_scaling(py::module_& module);
void register_cluster(py::module_& module);
void register_mixture(py::module_& module);
void register_classify(py::module_& module);
void register_machines(py::module_& module);
void register_tour(py::module_& module);
void register_prepare(py::module_& module);

/// The field `name` of `part`, looking into the parts inside it too; null if there is none.
template <HasFields Part>
py::object find_field(const Part& part, std::string_view name, py::handle owner) {
  py::object found;
  Part::fields(part, [&]<class Field>(std::string_view field, const Field& value) {
    if constexpr (HasFields<Field>) {
      if (name.starts_with(field) && name.substr(field.size()).starts_with('.')) {
        found = find_field(value, name.substr(field.size() + 1), owner);
      }
    } else if (field == name) {
      found = to_python(value, owner);
    }
  });
  return found;
}

// Scoring returns None unless X is an array with rows that the core can read in place and that has
// the right columns. Python then converts X, or explains what is wrong, and calls again.

inline std::optional<DataView> scorable(py::handle rows, Index cols) {
  const auto data = try_view(rows);
  return data && data->rows() > 0 && data->cols() == cols ? data : std::nullopt;
}

template <class T, class Score>
py::object score_values(py::handle rows, Index cols, Score score) {
  const auto data = scorable(rows, cols);
  if (!data) return py::none();
  py::array_t<T> out(data->rows());
  const std::span cells(out.mutable_data(), data->rows());
  score_without_gil(*data, [&] { score(*data, cells); });
  return out;
}

template <class Score>
py::object score_rows(py::handle rows, Index cols, Index outputs, Score score) {
  const auto data = scorable(rows, cols);
  if (!data) return py::none();
  const Result out = make_output(data->precision(), data->rows(), outputs);
  score_without_gil(*data, [&] { score(*data, out.view); });
  return out.array;
}

template <class Model>
class ModelClass : public py::class_<Model> {
 public:
  ModelClass(py::module_& module, const char* name) : py::class_<Model>(module, name) {
    this->attr("kind") = Model::kind;
    this->def(py::init());
    this->def_property_readonly("n_features",
                                [](const Model& model) { return model.n_features(); });
    this->def("field", [](py::handle self, std::string_view field) {
      const py::object found = find_field(self.cast<const Model&>(), field, self);
      return found ? found : py::none();
    });
    this->def("to_file", [](const Model& model, const Description& description) {
      return ModelFile(model, description);
    });
    this->def_static("from_file", [](const ModelFile& file) { return file.model<Model>(); });
  }

  /// A method that computes a value from the model alone.
  template <class Value, class Base>
  ModelClass& derived(const char* name, Value (Base::*method)() const) {
    this->def(name, [method](const Model& model) { return to_python((model.*method)()); });
    return *this;
  }

  /// One number a row.
  template <class T, class Base>
  ModelClass& scorer(const char* name, void (Base::*method)(const DataView&, std::span<T>) const) {
    this->def(name, [method](const Model& model, py::handle rows) {
      return score_values<T>(rows, model.n_features(),
                             [&](auto& data, auto out) { (model.*method)(data, out); });
    });
    return *this;
  }

  /// `outputs(model)` numbers a row, from `inputs(model)`.
  template <class Base, class Outputs, class Inputs = Index (Model::*)() const>
  ModelClass& scorer(const char* name,
                     void (Base::*method)(const DataView&, const OutputView&) const,
                     Outputs outputs, Inputs inputs = &Model::n_features) {
    this->def(name, [=](const Model& model, py::handle rows) {
      return score_rows(rows, std::invoke(inputs, model), std::invoke(outputs, model),
                        [&](auto& data, auto& out) { (model.*method)(data, out); });
    });
    return *this;
  }
};

}  // namespace covary::bindings
