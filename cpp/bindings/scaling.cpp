#include "covary/isomap.hpp"
#include "covary/lle.hpp"
#include "covary/mds.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

MdsOptions mds_options(const py::tuple& metric, const py::tuple& values) {
  const auto [count, ordinal, secondary, weights, sammon, start, random, n_init, max_iter, eps,
              seed] = values.cast<std::tuple<Index, bool, bool, py::object, bool, OptionalDoubles,
                                             bool, Index, Index, double, std::uint64_t>>();
  return {count,
          metric_of(metric),
          ordinal,
          secondary,
          weights.is_none() ? std::nullopt : std::optional(view_of(weights)),
          sammon,
          matrix_of(start),
          random,
          n_init,
          max_iter,
          eps,
          seed};
}

/// Hands a large result to Python without copying it.
py::object owned(Matrix matrix) {
  auto cells = std::make_unique<Matrix>(std::move(matrix));
  const py::capsule owner(cells.get(), [](void* pointer) { delete static_cast<Matrix*>(pointer); });
  return to_python(*cells.release(), owner);
}

template <class Model>
ModelClass<Model> map_class(py::module_& module, const char* name) {
  ModelClass<Model> result(module, name);
  result.derived("n_components", &Model::n_components)
      .def("transform",
           [](const Model& model, py::handle rows) -> py::object {
             const auto data = try_view(rows);
             if (!data || data->rows() == 0 || data->cols() != model.n_features()) {
               return py::none();
             }
             const Result out = make_output(data->precision(), data->rows(), model.n_components());
             without_gil([&] { model.transform(*data, out.view); });
             return out.array;
           })
      .def("dissimilarities", [](const Model& model) {
        return owned(without_gil([&] { return model.objects.dissimilarities(); }));
      });
  return result;
}

void register_distances(py::module_& module) {
  module.def("pairwise_distances", [](py::handle rows, py::handle reference,
                                      const py::tuple& settings, Index height, Index width,
                                      bool in_float) {
    const DataView data = view_of(rows), others = view_of(reference.is_none() ? rows : reference);
    const Metric metric = metric_of(settings);
    const Result out =
        make_output(in_float ? Precision::float32 : Precision::float64, height, width);
    without_gil([&, alone = reference.is_none()] {
      alone ? pairwise_distances(data, out.view, metric)
            : pairwise_distances(data, others, out.view, metric);
    });
    return out.array;
  });
  module.def("nearest_neighbors", [](py::handle rows, py::handle reference,
                                     const py::tuple& settings, Index count) {
    const DataView data = view_of(rows), others = view_of(reference.is_none() ? rows : reference);
    const Metric metric = metric_of(settings);
    const Neighbors found = without_gil([&, alone = reference.is_none()] {
      return alone ? nearest_neighbors(data, count, metric)
                   : nearest_neighbors(data, others, count, metric);
    });
    return py::make_tuple(to_python(found.distances), to_python(found.indices));
  });
}

void register_stress(py::module_& module) {
  map_class<Mds>(module, "Mds").def("disparities", [](const Mds& model) {
    return owned(without_gil([&] { return model.disparities(); }));
  });
  module.def("fit_mds", [](py::handle rows, const py::tuple& metric, const py::tuple& settings,
                           py::handle observer) {
    const DataView data = view_of(rows);
    const MdsOptions options = mds_options(metric, settings);
    return without_gil([&] { return fit_mds(data, options); }, observer);
  });
  module.def("stress_curve", [](py::handle rows, const py::tuple& metric, const py::tuple& settings,
                                py::handle observer) {
    const DataView data = view_of(rows);
    const MdsOptions options = mds_options(metric, settings);
    const StressCurve curve = without_gil([&] { return stress_curve(data, options); }, observer);
    py::list maps;
    for (const Matrix& map : curve.embeddings) maps.append(to_python(map));
    return py::make_tuple(to_python(curve.stress), maps, curve.converged);
  });
  module.def("procrustes", [](py::handle first, py::handle second, bool scales, bool reflects) {
    const DataView target = view_of(first), source = view_of(second);
    const Procrustes found =
        without_gil([&] { return procrustes(target, source, scales, reflects); });
    return py::make_tuple(to_python(found.aligned), to_python(found.rotation), found.scale,
                          to_python(found.translation), found.disparity);
  });
}

}  // namespace

void register_scaling(py::module_& module) {
  register_distances(module);
  register_stress(module);

  map_class<ClassicalMds>(module, "ClassicalMds")
      .def("spectrum",
           [](const ClassicalMds& model) {
             return to_python(without_gil([&] { return model.spectrum(); }));
           })
      .def("goodness_of_fit", [](const ClassicalMds& model) {
        return without_gil([&] { return model.goodness_of_fit(); });
      });
  module.def("fit_classical_mds", [](py::handle rows, const py::tuple& metric, Index count,
                                     bool add_constant, Index landmarks, std::uint64_t seed) {
    const DataView data = view_of(rows);
    const ClassicalMdsOptions options{count, metric_of(metric), add_constant, landmarks, seed};
    return without_gil([&] { return fit_classical_mds(data, options); });
  });

  map_class<Isomap>(module, "Isomap").def("geodesics", [](const Isomap& model) {
    return owned(without_gil([&] { return model.geodesics(); }));
  });
  module.def("fit_isomap", [](py::handle rows, const py::tuple& metric, Index count,
                              Index neighbors, double radius, Index landmarks, std::uint64_t seed) {
    const DataView data = view_of(rows);
    const IsomapOptions options{count, neighbors, radius, metric_of(metric), landmarks, seed};
    return without_gil([&] { return fit_isomap(data, options); });
  });

  map_class<Lle>(module, "Lle");
  module.def("fit_lle", [](py::handle rows, const py::tuple& metric, Index count, Index neighbors,
                           double reg, bool modified) {
    const DataView data = view_of(rows);
    const LleOptions options{count, neighbors, reg, modified, metric_of(metric)};
    return without_gil([&] { return fit_lle(data, options); });
  });
}

}  // namespace covary::bindings
