// What the classifiers' bindings share.
#pragma once

#include <cstring>

#include "covary/classifier.hpp"
#include "model.hpp"

namespace covary::bindings {

template <class Model>
ModelClass<Model> classifier_class(py::module_& module, const char* name) {
  ModelClass<Model> result(module, name);
  result.derived("n_classes", &Model::n_classes)
      .scorer("predict_proba", &Model::predict_proba, &Model::n_classes)
      .scorer("predict_log_proba", &Model::predict_log_proba, &Model::n_classes);
  // NumPy indexes the labels several times faster with its own integers, so the codes are widened.
  result.def("predict", [](const Model& model, py::handle rows) {
    return score_values<Index>(rows, model.n_features(), [&](auto& data, std::span<Index> out) {
      auto* const codes = reinterpret_cast<std::int32_t*>(out.data());
      model.predict(data, {codes, out.size()});
      for (Index row = std::ssize(out); row-- > 0;) {
        const Index wide = codes[row];
        std::memcpy(&out[row], &wide, sizeof wide);
      }
    });
  });
  return result;
}

/// The columns of `decision_function`.
inline Index n_decisions(const Classifier& model) {
  return model.n_classes() == 2 ? 1 : model.n_classes();
}

/// Defines `name(earlier, rows, labels, settings, weights, observer)`, which calls
/// `fit(earlier, data, labels, read(settings), weights)` without the GIL.
template <class Model, class Read, class Fit>
void def_fit(py::module_& module, const char* name, Read read, Fit fit) {
  module.def(name, [=](const Model* earlier, py::handle rows, const LabelCodes& labels,
                       py::dict values, const OptionalDoubles& weights, py::handle observer) {
    const DataView data = view_of(rows);
    const auto options = read(Settings{std::move(values)});
    auto result = without_gil(
        [&, each = span_of(weights)] { return fit(earlier, data, labels.view(), options, each); },
        observer);
    if constexpr (std::is_same_v<decltype(result), LeaveOneOut>) {
      return py::make_tuple(to_python(result.predictions), to_python(result.probabilities));
    } else {
      return result;
    }
  });
}

/// Fits that continue nothing.
template <class Fitted, class Options>
auto afresh(Fitted (*fit)(const DataView&, const LabelView&, const Options&, Weights)) {
  return [fit](const void*, const auto&... arguments) { return fit(arguments...); };
}

}  // namespace covary::bindings
