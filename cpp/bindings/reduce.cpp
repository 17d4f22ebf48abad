#include "chunks.hpp"
#include "covary/cca.hpp"
#include "covary/pca.hpp"

namespace covary::bindings {
namespace {

PcaOptions pca_options(const py::tuple& values) {
  const auto [n_components, variance_fraction, minka, scale, whiten] =
      values.cast<std::tuple<Index, double, bool, bool, bool>>();
  return {n_components, variance_fraction, minka, scale, whiten};
}

void register_cca(py::module_& module) {
  ModelClass<Cca> cca(module, "Cca");
  for (const auto& [name, block] : {std::pair("x_", &Cca::x), std::pair("y_", &Cca::y)}) {
    const auto add = [&cca, prefix = std::string(name), part = block](const char* field, auto get) {
      cca.def((prefix + field).c_str(),
              [=](const Cca& model) { return to_python(get(model, model.*part)); });
    };
    add("weights", [](const Cca& model, const CcaBlock& own) { return model.weights(own); });
    add("loadings", [](const Cca& model, const CcaBlock& own) { return model.loadings(own); });
    add("cross_loadings",
        [](const Cca& model, const CcaBlock& own) { return model.loadings(own, true); });
    add("redundancy", [](const Cca&, const CcaBlock& own) { return own.redundancy(); });
  }
  cca.derived("n_components", &Cca::n_components)
      .derived("n_targets", &Cca::n_targets)
      .derived("correlations", &Cca::correlations)
      .derived("coef", &Cca::coef)
      .derived("intercept", &Cca::intercept)
      .scorer("transform", &Cca::transform, &Cca::n_components)
      .scorer("transform_y", &Cca::transform_y, &Cca::n_components, &Cca::n_targets)
      .scorer("inverse_transform", &Cca::inverse_transform, &Cca::n_features, &Cca::n_components)
      .scorer("inverse_transform_y", &Cca::inverse_transform_y, &Cca::n_targets, &Cca::n_components)
      .scorer("predict", &Cca::predict, &Cca::n_targets)
      .def("wilks_tests", [](const Cca& model) {
        const auto [lambda, f, df1, df2, p_value] = model.wilks_tests();
        return py::make_tuple(lambda, f, df1, df2, p_value);
      });

  module.def("fit_cca",
             [](const Cca* earlier, py::handle first, py::handle second, Index n_components,
                double x_ridge, double y_ridge, bool scale, const OptionalDoubles& weights) {
               const Rows x(first);
               const DataView y = view_of(second);
               const CcaOptions options{n_components, x_ridge, y_ridge, scale};
               return without_gil([&, each = span_of(weights)] {
                 if (x.chunks) return fit_cca(*x.chunks, y.cols(), options);
                 return earlier ? partial_fit_cca(*earlier, *x.data, y, options, each)
                                : fit_cca(*x.data, y, options, each);
               });
             });
}

}  // namespace

void register_reduce(py::module_& module) {
  register_cca(module);
  ModelClass<Pca>(module, "Pca")
      .derived("n_components", &Pca::n_components)
      .derived("explained_variance_ratio", &Pca::explained_variance_ratio)
      .derived("singular_values", &Pca::singular_values)
      .derived("loadings", &Pca::loadings)
      .derived("contributions", &Pca::contributions)
      .derived("covariance", &Pca::covariance)
      .derived("precision", &Pca::precision)
      .scorer("transform", &Pca::transform, &Pca::n_components)
      .scorer("inverse_transform", &Pca::inverse_transform, &Pca::n_features, &Pca::n_components)
      .scorer("hotelling_t2", &Pca::hotelling_t2)
      .scorer("residual_q", &Pca::residual_q)
      .scorer("log_likelihood", &Pca::log_likelihood);

  module.def("fit_pca", [](const Pca* earlier, py::handle rows, const py::tuple& settings,
                           const OptionalDoubles& weights) {
    const Rows given(rows);
    const PcaOptions options = pca_options(settings);
    return without_gil([&, each = span_of(weights)] {
      if (given.chunks) return fit_pca(*given.chunks, options);
      return earlier ? partial_fit_pca(*earlier, *given.data, options, each)
                     : fit_pca(*given.data, options, each);
    });
  });
  module.def("fit_pca_from_covariance", [](py::handle matrix, const py::tuple& settings,
                                           const OptionalDoubles& mean, double n_samples) {
    const DataView covariance = view_of(matrix);
    const PcaOptions options = pca_options(settings);
    return without_gil([&, center = span_of(mean)] {
      return fit_pca_from_covariance(covariance, options, center, n_samples);
    });
  });
}

}  // namespace covary::bindings
