#include "covary/pca.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

PcaOptions pca_options(const py::tuple& values) {
  const auto [n_components, variance_fraction, minka, scale, whiten] =
      values.cast<std::tuple<Index, double, bool, bool, bool>>();
  return {n_components, variance_fraction, minka, scale, whiten};
}

}  // namespace

void register_reduce(py::module_& module) {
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
    const DataView data = view_of(rows);
    const PcaOptions options = pca_options(settings);
    return without_gil([&, each = span_of(weights)] {
      return earlier ? partial_fit_pca(*earlier, data, options, each)
                     : fit_pca(data, options, each);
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
