#include "covary/mixture.hpp"

#include "chunks.hpp"

namespace covary::bindings {
namespace {

template <class Model>
void mixture_class(py::module_& module, const char* name) {
  ModelClass<Model>(module, name)
      .derived("n_components", &Model::n_components)
      .derived("n_parameters", &Model::n_parameters)
      .derived("precisions", &Model::precisions)
      .derived("precision_roots", &Model::precision_roots)
      .scorer("predict", &Model::predict)
      .scorer("predict_proba", &Model::predict_proba, &Model::n_components)
      .scorer("uncertainty", &Model::uncertainty)
      .scorer("log_density", &Model::log_density)
      .def("hills", [](const Model& model,
                       py::handle rows) { return to_python(model.hills(view_of(rows))); })
      .def("likelihood_of",
           [](const Model& model, py::handle rows, const OptionalDoubles& weights) {
             const DataView data = view_of(rows);
             const MixtureLikelihood found = without_gil(
                 [&, each = span_of(weights)] { return model.likelihood_of(data, each); });
             py::dict result;
             MixtureLikelihood::fields(found, [&](auto key, double value) { result[key] = value; });
             return result;
           })
      .def("sample", [](const Model& model, Index rows, std::uint64_t seed) {
        const Result out = make_output(Precision::float64, rows, model.n_features());
        std::vector<std::int32_t> components(rows);
        without_gil([&] { model.sample(seed, out.view, components); });
        return py::make_tuple(out.array, to_python(components));
      });
}

MixtureOptions mixture_options(const py::tuple& settings, const py::tuple& given) {
  const auto [count, model, algorithm, equal, start, n_init, max_iter, tol, ridge, seed] =
      settings.cast<std::tuple<Index, std::string, int, bool, int, Index, Index, double, double,
                               std::uint64_t>>();
  const auto [labels, weights, means, precisions] =
      given.cast<std::tuple<Codes, OptionalDoubles, OptionalDoubles, OptionalDoubles>>();
  return {count,
          model,
          MixtureAlgorithm(algorithm),
          equal,
          MixtureStart(start),
          n_init,
          max_iter,
          tol,
          ridge,
          seed,
          {labels.data(), labels.data() + labels.size()},
          vector_of(weights),
          matrix_of(means),
          matrix_of(precisions)};
}

}  // namespace

void register_mixture(py::module_& module) {
  mixture_class<GaussianMixture>(module, "GaussianMixture");
  mixture_class<MixtureSearch>(module, "MixtureSearch");

  module.def("fit_gaussian_mixture",
             [](py::handle rows, const OptionalDoubles& weights, const py::tuple& settings,
                const py::tuple& given, py::handle observer) {
               const Rows source(rows);
               const MixtureOptions options = mixture_options(settings, given);
               return without_gil(
                   [&, each = span_of(weights)] {
                     return source.chunks ? fit_gaussian_mixture(*source.chunks, options)
                                          : fit_gaussian_mixture(*source.data, options, each);
                   },
                   observer);
             });
  module.def("search_mixtures", [](py::handle rows, const OptionalDoubles& weights,
                                   std::vector<std::int32_t> counts,
                                   std::vector<std::string> models, bool by_icl, Index max_iter,
                                   double tol, std::uint64_t seed, py::handle observer) {
    const DataView data = view_of(rows);
    const MixtureSearchOptions options{counts, models, by_icl, max_iter, tol, seed};
    return without_gil(
        [&, each = span_of(weights)] { return search_mixtures(data, options, each); }, observer);
  });
}

}  // namespace covary::bindings
