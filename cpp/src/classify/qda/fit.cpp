#include <numeric>

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "classify/ledoit_wolf.hpp"
#include "classify/qda/covariances.hpp"
#include "classify/training.hpp"
#include "numeric/centred.hpp"
#include "numeric/moments.hpp"

namespace covary {
namespace {

void check_options(const QdaOptions& options, Index cols, Index classes) {
  check_priors(options.priors, classes);
  check_at_least("tol", options.tol, 0);
  for (const double share : {options.pooling, options.shrinkage, options.reg_param}) {
    if (!(share >= 0 && share <= 1)) {
      fail({"pooling, shrinkage and reg_param must be between 0 and 1; got ", share});
    }
  }
  require_memory(40.0 * classes * cols * cols, "the classes' covariances",
                 "use fewer columns, or LinearDiscriminantAnalysis");
}

void check_arguments(const DataView& data, const LabelView& labels, const QdaOptions& options,
                     Weights weights) {
  check_labelled(data, labels, weights, options.costs);
  check_options(options, data.cols(), labels.classes());
}

/// The sums, and the amounts of shrinkage.
Qda gather(const DataView& data, const LabelView& labels, const QdaOptions& options,
           Weights weights) {
  const Index classes = labels.classes(), cols = data.cols();
  const auto members = class_members(labels);
  Qda model;
  model.rows = data.rows() - std::ranges::count(weights, 0.0);
  model.weights.resize(classes);
  model.means = Matrix(classes, cols);
  model.spreads = Matrix(classes * cols, cols);
  model.shrinkage.assign(classes, options.shrinkage);
  const double total = weights.empty() ? data.rows() : std::reduce(weights.begin(), weights.end());
  // Classes of like sizes go side by side; otherwise in turn, each with all the threads.
  const Index largest = std::ssize(std::ranges::max(members, {}, &std::vector<Index>::size));
  const double cycles = 3 * largest > data.rows() ? 0 : data.rows() * cols * (1 + cols / 32.0);
  parallel_for(classes, cycles, [&](Index k) {
    if (members[k].empty()) return;
    const RowSet rows(members[k].data(), std::ssize(members[k]));
    const Moments own = moments_of(data, weights, {}, Precision::float64, rows);
    if ((model.weights[k] = own.total_weight()) == 0) return;
    as_eigen(model.means).row(k) = as_eigen(own.means);
    as_eigen(model.spreads).middleRows(k * cols, cols) =
        as_eigen(own.scatter.dense()) / model.weights[k];
    if (options.ledoit_wolf) {
      model.shrinkage[k] =
          ledoit_wolf(data, weights, rows, own, observations(total, model.rows) / total).amount;
    }
  });
  return model;
}

Gaussians sums_of(const Qda& model) {
  return {as_eigen(model.weights), as_eigen(model.means), as_eigen(model.spreads)};
}

void solve(Qda& model, const QdaOptions& options) {
  const Index classes = model.n_classes(), cols = model.n_features();
  if ((as_eigen(model.weights).array() > 0).count() < 2) {
    fail(ErrorKind::degenerate, {"QDA needs at least 2 classes, but only 1 class has rows"});
  }
  model.priors = effective_priors(options.priors, model.weights);
  model.costs = options.costs;
  const ClassCovariances maker(model, options);
  Matrix covariances(classes * cols, cols);
  std::vector<std::exception_ptr> errors(classes);  // So that the first singular class is named.
  parallel_for(classes, classes * cols * cols * (8 + cols / 16.0), [&](Index k) {
    auto own = as_eigen(covariances).middleRows(k * cols, cols);
    if (model.weights[k] == 0) return void(own.setIdentity());
    own = maker.covariance(k, maker.blend(k));
    try {
      maker.checked_root(k, own);
    } catch (const Error&) {
      errors[k] = std::current_exception();
    }
  });
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  model.covariances = std::move(covariances);
  model.unready.clear();
}

}  // namespace

Qda fit_qda(const DataView& data, const LabelView& labels, const QdaOptions& options,
            Weights weights) {
  check_arguments(data, labels, options, weights);
  check_some_weight(weights);
  Qda model = gather(data, labels, options, weights);
  solve(model, options);
  return model;
}

Qda partial_fit_qda(const Qda& earlier, const DataView& chunk, const LabelView& labels,
                    const QdaOptions& options, Weights weights) {
  check_arguments(chunk, labels, options, weights);
  check_streamable(options.ledoit_wolf);
  Qda model = gather(chunk, labels, options, weights);
  if (const Index classes = earlier.n_classes()) {
    check_columns(chunk, earlier.n_features());
    if (classes != labels.classes()) fail({"the chunk has other classes than the model"});
    Gaussians both = sums_of(earlier).with(sums_of(model));
    for (Index k = 0; k < classes; ++k) both.absorb(k, classes + k);
    model.rows += earlier.rows;
    model.weights = to_vector(both.weights.head(classes));
    model.means = to_matrix(both.means.topRows(classes));
    model.spreads = to_matrix(both.covariances.topRows(model.spreads.rows()));
    if (!as_eigen(model.spreads).allFinite()) fail_overflow(chunk);
  }
  solve_if_determined(model, [&] { solve(model, options); });
  return model;
}

Gaussians class_moments(const Chunk& chunk) {
  check_labels(chunk.labels, chunk.data.rows());
  return sums_of(gather(chunk.data, chunk.labels, {}, chunk.weights));
}

Qda fit_qda(const Chunks& chunks, Index classes, const QdaOptions& options) {
  check_classes(classes, options.costs);
  check_options(options, chunks.cols, classes);
  check_streamable(options.ledoit_wolf);
  Sums sums = ask(chunks, {.task = Question::class_moments});
  if (sums.groups.means.rows() != classes) fail({"the chunks have other classes than the model"});
  Qda model;
  model.rows = sums.rows;
  model.weights = std::move(sums.groups.weights);
  model.means = std::move(sums.groups.means);
  model.spreads = std::move(sums.groups.covariances);
  model.shrinkage.assign(classes, options.shrinkage);
  solve(model, options);
  return model;
}

}  // namespace covary
