#include "serve/step.hpp"

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "base/scratch.hpp"
#include "covary/covary.hpp"

namespace covary {
namespace {

/// Turns a result of one double a row into a column of either precision.
template <class Call>
void write_column(const DataView& data, const OutputView& out, Call call) {
  check_output(out, data.rows(), 1);
  out.visit([&]<class T>(MatrixView<T> column) {
    if constexpr (std::is_same_v<T, double>) {
      if (column.row_stride == 1) return call(std::span(column.data, column.rows));
    }
    const Scratch<double> values(column.rows);
    call(std::span(values.data(), column.rows));
    for (Index i = 0; i < column.rows; ++i) narrow_into(column(i, 0), values[i]);
  });
}

template <class Model>
void adopt(Step& step, const ModelFile& file) {
  const auto model = std::make_shared<const Model>(file.model<Model>());
  const auto offer = [&](Output output, Index width, auto method) {
    step.methods[static_cast<std::size_t>(output)] = {
        width, [model, method](const DataView& data, const OutputView& out) {
          if constexpr (requires { ((*model).*method)(data, out); }) {
            ((*model).*method)(data, out);
          } else {
            write_column(data, out,
                         [&](std::span<double> values) { ((*model).*method)(data, values); });
          }
        }};
  };
  step.inputs = model->n_features();
  if constexpr (std::derived_from<Model, Classifier>) {
    step.classes = model->n_classes();
    if (model->has_probabilities()) {
      offer(Output::probabilities, step.classes, &Model::predict_proba);
      offer(Output::log_probabilities, step.classes, &Model::predict_log_proba);
    }
    if constexpr (requires { &Model::decision_function; }) {
      offer(Output::decisions, step.classes == 2 ? 1 : step.classes, &Model::decision_function);
    }
    if constexpr (std::same_as<Model, Lda>)
      offer(Output::transform, model->n_components, &Lda::transform);
  } else if constexpr (std::derived_from<Model, GaussianMixture>) {
    offer(Output::probabilities, step.classes = model->n_components(), &Model::predict_proba);
    offer(Output::log_density, 1, &Model::log_density);
  } else if constexpr (requires { model->n_clusters(); }) {
    offer(Output::transform, step.classes = model->n_clusters(), &Model::transform);
  } else if constexpr (requires { &Model::transform; }) {
    offer(Output::transform, model->n_components(), &Model::transform);
  }
  if constexpr (requires { &Model::log_likelihood; })
    offer(Output::log_density, 1, &Model::log_likelihood);
  if constexpr (std::same_as<Model, Cca>) {
    offer(Output::targets, model->n_targets(), &Cca::predict);
  } else if constexpr (requires { &Model::predict; }) {
    step.predict = [model](const DataView& data, std::span<std::int32_t> out) {
      model->predict(data, out);
    };
  }
}

template <class... Models>
bool adopt_any(Step& step, const ModelFile& file) {
  const std::string kind = file.kind();
  return ((kind == Models::kind && (adopt<Models>(step, file), true)) || ...);
}

}  // namespace

Step::Step(const ModelFile& file) {
  if (!adopt_any<Agglomerative, Cca, ClassicalMds, FactorAnalysis, GaussianMixture, Isomap, KMeans,
                 KMedoids, Lda, LinearSvc, Lle, Mds, MixtureSearch, Network, Pca, PrincipalCurve,
                 PrincipalSurface, ProbabilisticPca, ProjectionPursuit, Qda, StandardScaler, Svc,
                 TableEncoder, Tree>(*this, file)) {
    fail({"the file holds a '", file.kind(), "' model, which needs a newer covary"});
  }
  cycles_per_row = 2.0 * inputs + file.bytes() / 200.0;
}

}  // namespace covary
