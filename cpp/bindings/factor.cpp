#include "chunks.hpp"
#include "covary/parallel_analysis.hpp"
#include "covary/probabilistic_pca.hpp"

namespace covary::bindings {
namespace {

template <class Model>
ModelClass<Model> factor_model_class(py::module_& module, const char* name) {
  ModelClass<Model> result(module, name);
  result.derived("n_components", &Model::n_components)
      .derived("components", &Model::components)
      .derived("covariance", &Model::covariance)
      .derived("precision", &Model::precision)
      .derived("explained_variance", &Model::explained_variance)
      .scorer("transform", &Model::transform, &Model::n_components)
      .scorer("inverse_transform", &Model::inverse_transform, &Model::n_features,
              &Model::n_components)
      .scorer("log_likelihood", &Model::log_likelihood)
      .scorer("impute", &Model::impute, &Model::n_features)
      .def("sample", [](const Model& model, Index rows, std::uint64_t seed) {
        const Result out = make_output(Precision::float64, rows, model.n_features());
        without_gil([&] { model.sample(seed, out.view); });
        return out.array;
      });
  return result;
}

RotationOptions rotation_options(const py::tuple& values) {
  const auto [method, normalize, power, gamma, delta, n_init, max_iter, seed] = values.cast<
      std::tuple<int, std::optional<bool>, double, double, double, Index, Index, std::uint64_t>>();
  return {
      static_cast<RotationMethod>(method), normalize, power, gamma, delta, n_init, max_iter, seed};
}

Correlation correlation_of(bool polychoric) {
  return polychoric ? Correlation::polychoric : Correlation::pearson;
}

FactorAnalysisOptions factor_options(const py::tuple& values) {
  const auto [count, method, polychoric, rotation, bartlett, least, n_init, start, max_iter, tol,
              seed] =
      values.cast<std::tuple<Index, int, bool, std::optional<py::tuple>, bool, double, Index,
                             Vector, Index, double, std::uint64_t>>();
  return {count,
          static_cast<FactorMethod>(method),
          correlation_of(polychoric),
          rotation ? std::optional(rotation_options(*rotation)) : std::nullopt,
          bartlett,
          least,
          n_init,
          start,
          max_iter,
          tol,
          seed};
}

py::dict statistics_of(const FactorAnalysis& model) {
  using namespace py::literals;
  const FactorStatistics found = without_gil([&] { return model.statistics(); });
  return py::dict(
      "chi_square"_a = found.chi_square, "df"_a = found.df, "p_value"_a = found.p_value,
      "rmsea"_a = found.rmsea, "tli"_a = found.tli, "bic"_a = found.bic, "rmsr"_a = found.rmsr,
      "kmo"_a = found.kmo, "column_kmo"_a = to_python(found.column_kmo),
      "bartlett_chi_square"_a = found.bartlett_chi_square, "bartlett_df"_a = found.bartlett_df,
      "bartlett_p_value"_a = found.bartlett_p_value);
}

void register_probabilistic_pca(py::module_& module) {
  factor_model_class<ProbabilisticPca>(module, "ProbabilisticPca")
      .derived("explained_variance_ratio", &ProbabilisticPca::explained_variance_ratio);
  module.def("fit_probabilistic_pca", [](const ProbabilisticPca* earlier, py::handle rows,
                                         Index count, Index max_iter, double tol,
                                         const OptionalDoubles& weights, py::handle observer) {
    const Rows given(rows);
    const ProbabilisticPcaOptions options{count, max_iter, tol};
    const auto fit = [&, each = span_of(weights)] {
      if (given.chunks) return fit_probabilistic_pca(*given.chunks, options);
      return earlier ? partial_fit_probabilistic_pca(*earlier, *given.data, options, each)
                     : fit_probabilistic_pca(*given.data, options, each);
    };
    return without_gil(fit, observer);
  });
}

void register_factor_analysis(py::module_& module) {
  factor_model_class<FactorAnalysis>(module, "FactorAnalysis")
      .derived("loadings", &FactorAnalysis::loadings)
      .derived("structure", &FactorAnalysis::structure)
      .derived("uniquenesses", &FactorAnalysis::uniquenesses)
      .derived("communalities", &FactorAnalysis::communalities)
      .derived("degrees_of_freedom", &FactorAnalysis::degrees_of_freedom)
      .derived("most_factors", &FactorAnalysis::most_factors)
      .derived("correlation", &FactorAnalysis::correlation)
      .def("statistics", &statistics_of);
  module.def("fit_factor_analysis",
             [](const FactorAnalysis* earlier, py::handle rows, const py::tuple& settings,
                const OptionalDoubles& weights, py::handle observer) {
               const Rows given(rows);
               const FactorAnalysisOptions options = factor_options(settings);
               const auto fit = [&, each = span_of(weights)] {
                 if (given.chunks) return fit_factor_analysis(*given.chunks, options);
                 return earlier ? partial_fit_factor_analysis(*earlier, *given.data, options, each)
                                : fit_factor_analysis(*given.data, options, each);
               };
               return without_gil(fit, observer);
             });
  module.def("fit_factor_analysis_from_covariance",
             [](py::handle matrix, const py::tuple& settings, const OptionalDoubles& mean,
                double n_samples, py::handle observer) {
               const DataView covariance = view_of(matrix);
               const FactorAnalysisOptions options = factor_options(settings);
               const auto fit = [&, center = span_of(mean)] {
                 return fit_factor_analysis_from_covariance(covariance, options, center, n_samples);
               };
               return without_gil(fit, observer);
             });
}

}  // namespace

void register_factor(py::module_& module) {
  register_probabilistic_pca(module);
  register_factor_analysis(module);
  module.def("rotate", [](py::handle matrix, const py::tuple& settings) {
    const DataView loadings = view_of(matrix);
    const RotationOptions options = rotation_options(settings);
    const Rotation found = without_gil([&] { return rotate(loadings, options); });
    return py::make_tuple(to_python(found.loadings), to_python(found.matrix),
                          to_python(found.factor_correlation), found.convergence.converged);
  });
  module.def("parallel_analysis",
             [](py::handle rows, std::optional<double> n_samples, Index n_iter, double quantile,
                bool scale, bool polychoric, bool permute, std::uint64_t seed) {
               const DataView data = view_of(rows);
               const ParallelAnalysisOptions options{
                   n_iter, quantile, scale, correlation_of(polychoric), permute, seed};
               const ParallelAnalysis found = without_gil([&] {
                 return n_samples ? parallel_analysis_of_covariance(data, *n_samples, options)
                                  : parallel_analysis(data, options);
               });
               return py::make_tuple(found.n_components, to_python(found.eigenvalues),
                                     to_python(found.thresholds));
             });
}

}  // namespace covary::bindings
