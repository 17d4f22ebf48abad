#include "chunks.hpp"
#include "classifier.hpp"
#include "covary/lda.hpp"
#include "covary/mean_cost.hpp"
#include "covary/qda.hpp"
#include "covary/tree.hpp"

namespace covary::bindings {
namespace {

LdaOptions lda_options(const Settings& read) {
  LdaOptions options;
  read("priors", options.priors);
  read("costs", options.costs);
  read("shrinkage", options.shrinkage);
  read("ledoit_wolf", options.ledoit_wolf);
  read("n_components", options.n_components);
  read("tol", options.tol);
  return options;
}

QdaOptions qda_options(const Settings& read) {
  QdaOptions options;
  read("priors", options.priors);
  read("costs", options.costs);
  read("pooling", options.pooling);
  read("shrinkage", options.shrinkage);
  read("ledoit_wolf", options.ledoit_wolf);
  read("reg_param", options.reg_param);
  read("tol", options.tol);
  return options;
}

TreeOptions tree_options(const Settings& read) {
  TreeOptions options;
  read("entropy", options.entropy);
  read("categorical", options.categorical);
  read("max_depth", options.max_depth);
  read("max_leaf_nodes", options.max_leaf_nodes);
  read("max_features", options.max_features);
  read("min_samples_split", options.min_samples_split);
  read("min_samples_leaf", options.min_samples_leaf);
  read("min_weight_fraction_leaf", options.min_weight_fraction_leaf);
  read("min_impurity_decrease", options.min_impurity_decrease);
  read("class_weights", options.class_weights);
  read("balanced", options.balanced);
  read("priors", options.priors);
  read("costs", options.costs);
  read("ccp_alpha", options.ccp_alpha);
  read("folds", options.folds);
  read("seed", options.seed);
  return options;
}

/// The overload of `def_fit`'s function for chunks, where `labels` only counts the classes.
template <class Model, class Options>
void def_chunked_fit(py::module_& module, const char* name, Options (*read)(const Settings&),
                     Model (*fit)(const Chunks&, Index, const Options&)) {
  module.def(name, [=](py::none, const Chunks& chunks, const LabelCodes& labels, py::dict values,
                       py::none, py::none) {
    const Options options = read(Settings{std::move(values)});
    return without_gil([&] { return fit(chunks, labels.view().classes(), options); });
  });
}

void register_labels(py::module_& module) {
  py::class_<LabelCodes>(module, "LabelCodes")
      .def(py::init([](const py::array& labels) {
        const MatrixView<const std::byte> items{static_cast<const std::byte*>(labels.data()),
                                                labels.shape(0), labels.itemsize(),
                                                labels.strides(0)};
        return without_gil([&] { return LabelCodes(items); });
      }))
      .def("first_rows", &LabelCodes::first_rows)
      .def("renumber", [](LabelCodes& codes, const std::vector<Index>& new_codes, Index classes) {
        codes.renumber(new_codes, classes);
      });
}

}  // namespace

void register_classify(py::module_& module) {
  register_labels(module);
  module.def("mean_cost", [](const LabelCodes& truth, const LabelCodes& predictions,
                             const Doubles& costs, const OptionalDoubles& weights) {
    return mean_cost(truth.view(), predictions.view(), matrix_of(costs), span_of(weights));
  });

  classifier_class<Lda>(module, "Lda")
      .derived("covariance", &Lda::covariance)
      .derived("coef", &Lda::coef)
      .derived("intercept", &Lda::intercept)
      .derived("explained_variance_ratio", &Lda::explained_variance_ratio)
      .scorer("decision_function", &Lda::decision_function, n_decisions)
      .scorer("transform", &Lda::transform, &Lda::n_components)
      .scorer("mahalanobis", &Lda::mahalanobis, &Lda::n_classes);
  def_chunked_fit<Lda>(module, "fit_lda", lda_options, fit_lda);
  def_fit<Lda>(module, "fit_lda", lda_options, [](const Lda* earlier, const auto&... rest) {
    return earlier ? partial_fit_lda(*earlier, rest...) : fit_lda(rest...);
  });
  def_fit<Lda>(module, "lda_leave_one_out", lda_options, afresh(lda_leave_one_out));

  classifier_class<Qda>(module, "Qda")
      .derived("axes", &Qda::axes)
      .derived("axis_variances", &Qda::axis_variances)
      .scorer("decision_function", &Qda::decision_function, n_decisions);
  def_chunked_fit<Qda>(module, "fit_qda", qda_options, fit_qda);
  def_fit<Qda>(module, "fit_qda", qda_options, [](const Qda* earlier, const auto&... rest) {
    return earlier ? partial_fit_qda(*earlier, rest...) : fit_qda(rest...);
  });
  def_fit<Qda>(module, "qda_leave_one_out", qda_options, afresh(qda_leave_one_out));

  classifier_class<Tree>(module, "Tree")
      .derived("depths", &Tree::depths)
      .derived("choices", &Tree::choices)
      .derived("importances", &Tree::importances)
      .scorer("apply", &Tree::apply)
      .def("decision_paths",
           [](const Tree& tree, py::handle rows) -> py::object {
             const auto data = scorable(rows, tree.n_features());
             if (!data) return py::none();
             Tree::Paths paths = without_gil([&] { return tree.decision_paths(*data); });
             return py::make_tuple(adopt(std::move(paths.nodes)), adopt(std::move(paths.starts)));
           })
      .def("pruning_path", [](const Tree& tree) {
        const PruningPath path = without_gil([&] { return tree.pruning_path(); });
        py::dict result;
        PruningPath::fields(path, [&](auto key, auto& value) { result[key] = to_python(value); });
        return result;
      });
  def_fit<Tree>(module, "fit_tree", tree_options, afresh(fit_tree));
}

}  // namespace covary::bindings
