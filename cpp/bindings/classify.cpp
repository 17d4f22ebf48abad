#include "covary/lda.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

LdaOptions lda_options(const py::tuple& values) {
  const auto [priors, costs, shrinkage, ledoit_wolf, n_components, tol] =
      values.cast<std::tuple<OptionalDoubles, OptionalDoubles, double, bool, Index, double>>();
  return {vector_of(priors), matrix_of(costs), shrinkage, ledoit_wolf, n_components, tol};
}

void register_labels(py::module_& module) {
  py::class_<LabelCodes>(module, "LabelCodes")
      .def(py::init([](const py::array& labels) {
        const MatrixView<const std::byte> items{static_cast<const std::byte*>(labels.data()),
                                                labels.shape(0), labels.itemsize(),
                                                labels.strides(0)};
        return without_gil([&] { return LabelCodes(items); });
      }))
      .def("first_rows", &LabelCodes::first_rows)
      .def("renumber", [](LabelCodes& codes, const std::vector<Index>& new_codes, Index classes) {
        codes.renumber(new_codes, classes);
      });
}

}  // namespace

void register_classify(py::module_& module) {
  register_labels(module);

  const auto n_decisions = [](const Lda& model) {
    return model.n_classes() == 2 ? 1 : model.n_classes();
  };
  ModelClass<Lda>(module, "Lda")
      .derived("n_classes", &Lda::n_classes)
      .derived("covariance", &Lda::covariance)
      .derived("coef", &Lda::coef)
      .derived("intercept", &Lda::intercept)
      .derived("explained_variance_ratio", &Lda::explained_variance_ratio)
      .scorer("predict", &Lda::predict)
      .scorer("predict_proba", &Lda::predict_proba, &Lda::n_classes)
      .scorer("predict_log_proba", &Lda::predict_log_proba, &Lda::n_classes)
      .scorer("decision_function", &Lda::decision_function, n_decisions)
      .scorer("transform", &Lda::transform, &Lda::n_components)
      .scorer("mahalanobis", &Lda::mahalanobis, &Lda::n_classes);

  module.def("fit_lda", [](const Lda* earlier, py::handle rows, const LabelCodes& labels,
                           const py::tuple& settings, const OptionalDoubles& weights) {
    const DataView data = view_of(rows);
    const LdaOptions options = lda_options(settings);
    return without_gil([&, each = span_of(weights)] {
      return earlier ? partial_fit_lda(*earlier, data, labels.view(), options, each)
                     : fit_lda(data, labels.view(), options, each);
    });
  });
  module.def("lda_leave_one_out", [](py::handle rows, const LabelCodes& labels,
                                     const py::tuple& settings, const OptionalDoubles& weights) {
    const DataView data = view_of(rows);
    const LdaOptions options = lda_options(settings);
    const LeaveOneOut result = without_gil([&, each = span_of(weights)] {
      return lda_leave_one_out(data, labels.view(), options, each);
    });
    return py::make_tuple(to_python(result.predictions), to_python(result.probabilities));
  });
}

}  // namespace covary::bindings
