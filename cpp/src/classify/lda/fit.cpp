#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "classify/lda/covariance.hpp"
#include "classify/ledoit_wolf.hpp"
#include "classify/training.hpp"
#include "covary/lda.hpp"
#include "numeric/moments.hpp"
#include "numeric/root.hpp"
#include "numeric/svd.hpp"

namespace covary {
namespace {

/// With no standardised eigenvalue below this, float32 products leave the coefficients 4 digits.
constexpr double least_float32_eigenvalue = 3e-3;

void check_options(const LdaOptions& options, Index cols, Index classes) {
  check_priors(options.priors, classes);
  check_at_least("tol", options.tol, 0);
  if (!(options.shrinkage >= 0 && options.shrinkage <= 1)) {
    fail({"shrinkage must be between 0 and 1; got ", options.shrinkage});
  }
  if (options.shrinkage > 0 && options.ledoit_wolf) {
    fail({"set shrinkage or ledoit_wolf, not both"});
  }
  const Index most = std::min(cols, classes - 1);
  if (options.n_components < -1 || options.n_components == 0 || options.n_components > most) {
    fail({"n_components=", options.n_components, " must be between 1 and ",
          "min(n_features, n_classes - 1)=", most});
  }
}

void check_arguments(const DataView& data, const LabelView& labels, const LdaOptions& options,
                     Weights weights) {
  check_labelled(data, labels, weights, options.costs);
  check_options(options, data.cols(), labels.classes());
}

Index classes_with_rows(const Moments& moments) {
  return (as_eigen(moments.weights).array() > 0).count();
}

ShrunkScatter shrink(const Moments& moments, double amount) {
  ShrunkScatter result{{}, {}, Vector(moments.weights.size(), amount)};
  const Vector squares = moments.scatter.diagonal();
  result.ridge.assign(squares.size(), amount * RowVector(as_eigen(squares)).mean());
  return result;
}

// A direction with no variance within classes is harmless while the classes agree in it, as with a
// duplicated column. If they differ there, ignoring it would throw away a perfect classifier, so it
// is given a small variance instead.

/// For a column that is constant within every class: a hundredth of the least gap between classes.
void lift_separating_columns(Lda& model) {
  const RowVector variances = covariance_of(model).variances();
  for (Index col = model.n_features() - 1; col >= 0; --col) {
    if (variances[col] > 0) continue;
    Vector values;
    for (Index group = 0; group < model.n_classes(); ++group) {
      if (model.moments.weights[group] > 0) values.push_back(model.moments.means(group, col));
    }
    std::ranges::sort(values);
    double gap = INFINITY;
    for (Index i = 1; i < std::ssize(values); ++i) {
      if (values[i] > values[i - 1]) gap = std::min(gap, values[i] - values[i - 1]);
    }
    if (std::isinf(gap)) continue;
    model.ridge[col] = gap * gap / 1e4;
    if (!std::isnormal(model.ridge[col])) fail({"the scale of column ", col, " is too extreme"});
    model.separating_column = col;
  }
}

/// For a combination of columns: enough to count as regular. Returns whether there was one.
bool lift_separating_combinations(Lda& model, const Whitener& whitener, const RowMatrix& offsets) {
  const RowMatrix lost = whitener.singular_part(offsets);
  Index group, place;
  if (lost.rowwise().norm().maxCoeff(&group) <= std::max(model.tol, 1e-6)) return false;
  lost.row(group).cwiseAbs().maxCoeff(&place);
  model.separating_column = whitener.columns()[place];
  as_eigen(model.ridge) +=
      std::max(1e-6, 100 * model.tol * model.tol) * covariance_of(model).variances();
  return true;
}

void set_covariance(Lda& model, ShrunkScatter scatter) {
  const Moments& moments = model.moments;
  const Index classes = classes_with_rows(moments);
  if (classes < 2) {
    fail(ErrorKind::degenerate, {"LDA needs at least 2 classes, but ", classes, " class has rows"});
  }
  const double divisor = moments.degrees_of_freedom() / moments.count_per_weight();
  if (divisor <= 0) {
    fail(ErrorKind::degenerate,
         {"LDA needs more samples than classes, but each of ", classes, " classes has 1 sample"});
  }
  model.scatter_factor = (scatter.shared.cols() > 0 ? 1 : 1 - scatter.amounts[0]) / divisor;
  as_eigen(scatter.ridge) /= divisor;
  model.shrunk_scatter = std::move(scatter.shared);
  model.ridge = std::move(scatter.ridge);
  model.shrinkage = std::move(scatter.amounts);
  lift_separating_columns(model);
}

/// Sets the means and their centre, and returns each class's offset from it.
RowMatrix set_means(Lda& model) {
  Index likeliest;
  as_eigen(model.priors).maxCoeff(&likeliest);
  model.means = model.moments.means;
  auto means = as_eigen(model.means);
  const RowMatrix gaps = means.rowwise() - means.row(likeliest);
  model.center = to_vector(means.row(likeliest) + product(as_eigen(model.priors), gaps));
  for (Index group = 0; group < means.rows(); ++group) {
    if (model.moments.weights[group] == 0) means.row(group) = as_eigen(model.center);
  }
  return means.rowwise() - as_eigen(model.center);
}

/// Fisher's coordinates are the principal axes of the whitened class means.
void set_coordinates(Lda& model, const Whitener& whitener, const RowMatrix& whitened,
                     Index wanted) {
  const Index count = std::min(classes_with_rows(model.moments) - 1, whitener.rank());
  const double total = as_eigen(model.priors).dot(whitened.rowwise().squaredNorm());
  if (!std::isfinite(total)) fail({"the arithmetic overflows: the classes are too far apart"});
  const Spectrum axes = leading_spectrum(
      {view(whitened), Origin(Vector(whitened.cols())), model.priors}, total, {count});
  RowMatrix scalings = whitener.coefficients(axes.vectors);
  const RowVector deviations = covariance_of(model).variances().cwiseSqrt();
  for (auto row : scalings.rowwise()) row *= sign_of_largest(row.cwiseProduct(deviations));
  model.scalings = to_matrix(scalings.transpose());
  model.separations = to_vector(axes.squares);
  model.n_components = wanted < 0 ? count : std::min(wanted, count);
}

void solve(Lda& model, Whitener whitener, const LdaOptions& options) {
  model.priors = effective_priors(options.priors, model.moments.weights);
  model.costs = options.costs;
  model.tol = options.tol;
  const RowMatrix offsets = set_means(model);
  if (whitener.rank() == 0) fail(ErrorKind::degenerate, {"every column of X is constant"});
  if (const Index varying = std::ssize(whitener.columns()); whitener.rank() < varying) {
    // Too few rows force singular directions on any data. There the pseudo-inverse is the custom.
    model.underdetermined = model.moments.rows - classes_with_rows(model.moments) < varying;
    if (!model.underdetermined && lift_separating_combinations(model, whitener, offsets)) {
      whitener = Whitener(covariance_of(model), model.tol);
    }
  }
  model.rank = whitener.rank();
  const RowMatrix whitened = whitener.whiten(offsets);
  set_coordinates(model, whitener, whitened, options.n_components);
  model.slopes = to_matrix(whitener.coefficients(whitened));
  model.unready.clear();
}

void solve_from_moments(Lda& model, const LdaOptions& options) {
  set_covariance(model, shrink(model.moments, options.shrinkage));
  solve(model, Whitener(covariance_of(model), options.tol), options);
}

}  // namespace

Lda fit_lda(const DataView& data, const LabelView& labels, const LdaOptions& options,
            Weights weights) {
  check_arguments(data, labels, options, weights);
  check_some_weight(weights);
  Lda model;
  const auto gather = [&](Precision precision) {
    model.moments = moments_of(data, weights, labels, precision);
    compact(model.moments.scatter);
    set_covariance(model, options.ledoit_wolf
                              ? ledoit_wolf_scatter(data, labels, weights, model.moments)
                              : shrink(model.moments, options.shrinkage));
  };

  std::optional<Whitener> whitener;
  if (fast_precision(data) == Precision::float32 && data.rows() > 2 * data.cols() &&
      !options.ledoit_wolf) {
    gather(Precision::float32);
    whitener = Whitener::if_regular(
        covariance_of(model), std::max(least_float32_eigenvalue, 10 * options.tol * options.tol));
  }
  if (!whitener) {
    gather(Precision::float64);
    whitener.emplace(covariance_of(model), options.tol);
  }
  solve(model, std::move(*whitener), options);
  return model;
}

Lda partial_fit_lda(const Lda& earlier, const DataView& chunk, const LabelView& labels,
                    const LdaOptions& options, Weights weights) {
  check_arguments(chunk, labels, options, weights);
  check_streamable(options.ledoit_wolf);
  Lda model;
  model.moments = earlier.moments;
  model.moments.merge(moments_of(chunk, weights, labels, Precision::float64));
  compact(model.moments.scatter);
  solve_if_determined(model, [&] { solve_from_moments(model, options); });
  return model;
}

Lda fit_lda(const Chunks& chunks, Index classes, const LdaOptions& options) {
  check_classes(classes, options.costs);
  check_options(options, chunks.cols, classes);
  check_streamable(options.ledoit_wolf);
  Lda model;
  model.moments = ask(chunks, {.task = Question::pooled_scatter}).moments;
  if (model.moments.means.rows() != classes) fail({"the chunks have other classes than the model"});
  solve_from_moments(model, options);
  return model;
}

}  // namespace covary
