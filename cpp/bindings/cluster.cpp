#include "covary/kmeans.hpp"
#include "model.hpp"

namespace covary::bindings {

void register_cluster(py::module_& module) {
  ModelClass<KMeans>(module, "KMeans")
      .derived("n_clusters", &KMeans::n_clusters)
      .derived("inertia", &KMeans::inertia)
      .derived("between_ss", &KMeans::between_ss)
      .scorer("predict", &KMeans::predict)
      .scorer("transform", &KMeans::transform, &KMeans::n_clusters)
      .def("inertia_of", [](const KMeans& model, py::handle rows, const OptionalDoubles& weights) {
        const DataView data = view_of(rows);
        return without_gil([&, each = span_of(weights)] { return model.inertia_of(data, each); });
      });

  module.def("fit_kmeans", [](const KMeans* earlier, py::handle rows,
                              const OptionalDoubles& weights, Index n_clusters, bool at_random,
                              const std::vector<Doubles>& starts, Index n_init, Index max_iter,
                              double tol, std::uint64_t seed, py::handle observer) {
    const DataView data = view_of(rows);
    const auto seeding = at_random ? KMeansSeeding::random : KMeansSeeding::greedy_plus_plus;
    KMeansOptions options{n_clusters, seeding, {}, n_init, max_iter, tol, seed};
    for (const Doubles& start : starts) options.starts.push_back(matrix_of(start));
    const auto fit = [&, each = span_of(weights)] {
      return earlier ? partial_fit_kmeans(*earlier, data, options, each)
                     : fit_kmeans(data, options, each);
    };
    return without_gil(fit, observer);
  });
}

}  // namespace covary::bindings
