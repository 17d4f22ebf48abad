#include "covary/prepare.hpp"

#include "chunks.hpp"
#include "covary/scorer.hpp"

namespace covary::bindings {
namespace {

void register_scorer(py::module_& module) {
  py::class_<Scorer>(module, "Scorer")
      .def(py::init<const ModelFile&>())
      .def("predict",
           [](const Scorer& scorer, py::handle rows) {
             return score_values<std::int32_t>(
                 rows, scorer.n_features(),
                 [&](auto& data, auto out) { scorer.predict(data, out); });
           })
      .def("score", [](const Scorer& scorer, py::handle rows, int kind) {
        return score_rows(rows, scorer.n_features(), scorer.n_outputs(Output(kind)),
                          [&](auto& data, auto& out) { scorer.score(Output(kind), data, out); });
      });
}

}  // namespace

void register_prepare(py::module_& module) {
  register_scorer(module);

  ModelClass<StandardScaler>(module, "StandardScaler")
      .derived("scale", &StandardScaler::scale)
      .scorer("transform", &StandardScaler::transform, &StandardScaler::n_components)
      .scorer("inverse_transform", &StandardScaler::inverse_transform,
              &StandardScaler::n_components);
  module.def("fit_standard_scaler",
             [](const StandardScaler* earlier, py::handle rows, const OptionalDoubles& weights,
                bool with_mean, bool with_std) {
               return without_gil([&, given = Rows(rows), each = span_of(weights)] {
                 const ScalerOptions options{with_mean, with_std};
                 if (given.chunks) return fit_standard_scaler(*given.chunks, options);
                 const StandardScaler own = fit_standard_scaler(*given.data, options, each);
                 return earlier ? merge(*earlier, own) : own;
               });
             });

  ModelClass<TableEncoder>(module, "TableEncoder")
      .scorer("transform", &TableEncoder::transform, &TableEncoder::n_components);
  module.def("fit_table_encoder",
             [](py::handle rows, const OptionalDoubles& weights,
                std::vector<std::int32_t> categorical, bool fills_with_mean, bool add_indicator,
                Index max_categories, double min_share, bool drop_constant) {
               const EncoderOptions options{categorical,    fills_with_mean, add_indicator,
                                            max_categories, min_share,       drop_constant};
               return without_gil([&, data = view_of(rows), each = span_of(weights)] {
                 return fit_table_encoder(data, options, each);
               });
             });
}

}  // namespace covary::bindings
