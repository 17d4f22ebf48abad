#include "chunks.hpp"
#include "covary/cluster_quality.hpp"
#include "covary/hierarchy.hpp"
#include "covary/kmeans.hpp"
#include "covary/kmedoids.hpp"
#include "covary/outliers.hpp"

namespace covary::bindings {
namespace {

/// A model whose clusters are the rows nearest to each of a few.
template <class Model>
ModelClass<Model> prototype_class(py::module_& module, const char* name) {
  ModelClass<Model> result(module, name);
  result.derived("n_clusters", &Model::n_clusters)
      .derived("inertia", &Model::inertia)
      .scorer("predict", &Model::predict)
      .scorer("transform", &Model::transform, &Model::n_clusters)
      .def("inertia_of", [](const Model& model, py::handle rows, const OptionalDoubles& weights) {
        const DataView data = view_of(rows);
        return without_gil([&, each = span_of(weights)] { return model.inertia_of(data, each); });
      });
  return result;
}

void register_kmeans(py::module_& module) {
  prototype_class<KMeans>(module, "KMeans").derived("between_ss", &KMeans::between_ss);
  module.def("fit_kmeans", [](const KMeans* earlier, py::handle rows,
                              const OptionalDoubles& weights, Index n_clusters, bool at_random,
                              const std::vector<Doubles>& starts, Index n_init, Index max_iter,
                              double tol, std::uint64_t seed, py::handle observer) {
    const Rows given(rows);
    const auto seeding = at_random ? KMeansSeeding::random : KMeansSeeding::greedy_plus_plus;
    KMeansOptions options{n_clusters, seeding, {}, n_init, max_iter, tol, seed};
    for (const Doubles& start : starts) options.starts.push_back(matrix_of(start));
    const auto fit = [&, each = span_of(weights)] {
      if (given.chunks) return fit_kmeans(*given.chunks, options);
      return earlier ? partial_fit_kmeans(*earlier, *given.data, options, each)
                     : fit_kmeans(*given.data, options, each);
    };
    return without_gil(fit, observer);
  });
}

void register_kmedoids(py::module_& module) {
  prototype_class<KMedoids>(module, "KMedoids");
  module.def("fit_kmedoids", [](py::handle rows, const OptionalDoubles& weights, Index n_clusters,
                                const py::tuple& metric, int method, int seeding,
                                std::vector<std::int32_t> start, Index n_init, Index max_iter,
                                Index sample_size, std::uint64_t seed, py::handle observer) {
    const DataView data = view_of(rows);
    const KMedoidsOptions options{n_clusters,
                                  metric_of(metric),
                                  MedoidMethod(method),
                                  MedoidSeeding(seeding),
                                  start,
                                  n_init,
                                  max_iter,
                                  sample_size,
                                  seed};
    return without_gil([&, each = span_of(weights)] { return fit_kmedoids(data, options, each); },
                       observer);
  });
}

void register_hierarchy(py::module_& module) {
  ModelClass<Agglomerative>(module, "Agglomerative");
  module.def("fit_agglomerative", [](py::handle rows, Index n_clusters, int method,
                                     const py::tuple& metric, double threshold) {
    const DataView data = view_of(rows);
    const AgglomerativeOptions options{n_clusters, Linkage(method), metric_of(metric), threshold};
    return without_gil([&] { return fit_agglomerative(data, options); });
  });
  module.def("linkage", [](py::handle rows, int method, const py::tuple& settings) {
    const DataView data = view_of(rows);
    const Metric metric = metric_of(settings);
    return to_python(without_gil([&] { return linkage(data, Linkage(method), metric); }));
  });
  module.def("cut_tree", [](const Doubles& tree, Index n_clusters) {
    return to_python(cut_tree(matrix_of(tree), n_clusters));
  });
  module.def("cut_tree_at", [](const Doubles& tree, double height) {
    return to_python(cut_tree_at(matrix_of(tree), height));
  });
  module.def("leaf_order",
             [](const Doubles& tree) { return to_python(leaf_order(matrix_of(tree))); });
  module.def("cophenetic_correlation",
             [](const Doubles& given, py::handle rows, const py::tuple& settings) {
               const DataView data = view_of(rows);
               const Matrix tree = matrix_of(given);
               const Metric metric = metric_of(settings);
               return without_gil([&] { return cophenetic_correlation(tree, data, metric); });
             });
}

void register_quality(py::module_& module) {
  module.def(
      "silhouettes", [](py::handle rows, const LabelCodes& labels, const py::tuple& settings) {
        const DataView data = view_of(rows);
        const Metric metric = metric_of(settings);
        return to_python(without_gil([&] { return silhouettes(data, labels.view(), metric); }));
      });
  module.def("adjusted_rand_index", [](const LabelCodes& first, const LabelCodes& second) {
    return without_gil([&] { return adjusted_rand_index(first.view(), second.view()); });
  });
  module.def(
      "find_outliers", [](py::handle rows, const Codes& codes, Index clusters, std::uint64_t seed) {
        const DataView data = view_of(rows);
        const LabelView labels(std::span(codes.data(), codes.size()), clusters);
        const Outliers found = without_gil([&] { return find_outliers(data, labels, seed); });
        return py::make_tuple(to_python(found.rows), to_python(found.centers));
      });
  module.def("gap_statistic", [](py::handle rows, std::vector<Index> counts, Index references,
                                 Index n_init, std::uint64_t seed) {
    const DataView data = view_of(rows);
    const GapStatistic found =
        without_gil([&] { return gap_statistic(data, {counts, references, n_init, seed}); });
    return py::make_tuple(found.n_clusters, to_python(found.gap), to_python(found.standard_error),
                          to_python(found.log_inertia));
  });
}

}  // namespace

void register_cluster(py::module_& module) {
  register_kmeans(module);
  register_kmedoids(module);
  register_hierarchy(module);
  register_quality(module);
}

}  // namespace covary::bindings
