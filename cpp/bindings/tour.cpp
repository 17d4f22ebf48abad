#include "covary/tour.hpp"

#include "covary/pursuit.hpp"
#include "model.hpp"

namespace covary::bindings {
namespace {

/// Holds no reference of its own, so it can be copied without the GIL.
CustomIndex custom_index(py::handle function) {
  if (function.is_none()) return {};
  return [function](MatrixView<const double> points) {
    const py::gil_scoped_acquire held;
    constexpr Index size = sizeof(double);
    return function(py::array_t<double>({points.rows, points.cols},
                                        {points.row_stride * size, points.col_stride * size},
                                        points.data))
        .cast<double>();
  };
}

}  // namespace

void register_tour(py::module_& module) {
  using Model = ProjectionPursuit;
  ModelClass<Model>(module, "ProjectionPursuit")
      .scorer("transform", &Model::transform, &Model::n_components)
      .def("project",
           [](const Model& model, Index view, py::handle rows) {
             return score_rows(rows, model.n_features(), model.n_components(),
                               [&](auto& data, auto& out) { model.project(view, data, out); });
           })
      .def("remove_structure",
           [](const Model& model, Index view, py::handle rows) {
             return score_rows(
                 rows, model.n_features(), model.n_features(),
                 [&](auto& data, auto& out) { model.remove_structure(view, data, out); });
           })
      .def("noise_reference",
           [](const Model& model, Index count, std::uint64_t seed, py::handle index) {
             const auto found = without_gil([&, custom = custom_index(index)] {
               return model.noise_reference(count, seed, custom);
             });
             return py::make_tuple(to_python(found.values), to_python(found.p_values));
           });
  module.def("fit_projection_pursuit",
             [](py::handle rows, const OptionalDoubles& weights, const LabelCodes* labels,
                py::dict values, py::handle index) {
               const DataView data = view_of(rows);
               const Settings read{std::move(values)};
               PursuitOptions options;
               PursuitOptions::fields(options, read);
               read("n_views", options.n_views);
               read("max_samples", options.max_samples);
               read("seed", options.seed);
               return without_gil([&, each = span_of(weights), custom = custom_index(index)] {
                 return fit_projection_pursuit(data, options, each,
                                               labels ? labels->view() : LabelView(), custom);
               });
             });

  module.def("tour_space", [](py::handle rows, int scale) {
    const TourSpace space =
        without_gil([&, data = view_of(rows)] { return tour_space(data, TourScale(scale)); });
    return py::make_tuple(to_python(space.center), to_python(space.forward),
                          to_python(space.backward));
  });
  module.def("tour_through", [](const OptionalDoubles& views, double step, bool lands_on_all) {
    const TourPath path = without_gil(
        [&, given = matrix_of(views)] { return tour_through(given, step, lands_on_all); });
    return py::make_tuple(to_python(path.frames), to_python(path.stops));
  });
  module.def("grand_tour", [](Index cols, Index frames, double step, std::uint64_t seed) {
    return to_python(without_gil([&] { return grand_tour(cols, frames, step, seed); }));
  });
}

}  // namespace covary::bindings
