#include "covary/principal_curve.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

template <class Model>
ModelClass<Model> manifold_class(py::module_& module, const char* name) {
  ModelClass<Model> result(module, name);
  result.derived("n_components", &Model::n_components)
      .scorer("transform", &Model::transform, &Model::n_components)
      .scorer("inverse_transform", &Model::inverse_transform, &Model::n_features,
              &Model::n_components)
      .scorer("squared_distances", &Model::squared_distances);
  return result;
}

ManifoldOptions manifold_options(const py::tuple& values) {
  const auto [df, pca_start, coordinates, max_iter, tol] =
      values.cast<std::tuple<double, bool, OptionalDoubles, Index, double>>();
  return {df, pca_start, matrix_of(coordinates), max_iter, tol};
}

}  // namespace

void register_manifold(py::module_& module) {
  manifold_class<PrincipalCurve>(module, "PrincipalCurve")
      .derived("vertices", &PrincipalCurve::vertices)
      .derived("arc_lengths", &PrincipalCurve::arc_lengths);
  manifold_class<PrincipalSurface>(module, "PrincipalSurface");

  module.def("fit_principal_curve", [](py::handle rows, const py::tuple& settings, bool closed,
                                       const OptionalDoubles& points,
                                       const OptionalDoubles& weights, py::handle observer) {
    const DataView data = view_of(rows);
    const PrincipalCurveOptions options{manifold_options(settings), closed, matrix_of(points)};
    return without_gil(
        [&, each = span_of(weights)] { return fit_principal_curve(data, options, each); },
        observer);
  });
  module.def("fit_principal_surface", [](py::handle rows, const py::tuple& settings,
                                         const OptionalDoubles& weights, py::handle observer) {
    const DataView data = view_of(rows);
    const ManifoldOptions options = manifold_options(settings);
    return without_gil(
        [&, each = span_of(weights)] { return fit_principal_surface(data, options, each); },
        observer);
  });
}

}  // namespace covary::bindings
