#include <cmath>

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "covary/pca.hpp"
#include "numeric/moments.hpp"
#include "numeric/root.hpp"
#include "numeric/svd.hpp"
#include "reduce/pca/dimension.hpp"

namespace covary {
namespace {

/// Up to this width a fit keeps the scatter matrix, of 8 MB at most, for `partial_fit_pca`.
constexpr Index max_cols_with_scatter = 1024;

/// What every route knows before it looks for components.
struct Columns {
  Vector mean;
  RowVector squares;  ///< Each column's sum of squares,
  double divisor;     ///< and what turns that into a variance.
  double n_samples;
  Index most_components;
  bool from_float32;
};

void check_options(const PcaOptions& options, Index cols) {
  if (options.n_components != -1) check_count("n_components", options.n_components, cols);
  if (!(options.variance_fraction >= 0 && options.variance_fraction < 1)) {
    fail({"the fraction of variance must be between 0 and 1; got ", options.variance_fraction});
  }
  if ((options.n_components >= 0) + (options.variance_fraction > 0) + options.minka > 1) {
    fail({"set only one of n_components, variance_fraction and minka"});
  }
}

Columns columns_of(const Moments& moments, RowVector squares) {
  const double count_per_weight = moments.count_per_weight();
  const double n_samples = moments.n_samples();
  if (n_samples <= 1) {
    fail(ErrorKind::degenerate, {"PCA needs at least 2 samples; got ", n_samples, " sample(s)"});
  }
  // Whole counts stand for repeated rows, which would add components of no variance.
  const double rows = n_samples == std::floor(n_samples) ? n_samples : moments.rows;
  const auto most = static_cast<Index>(std::min<double>(rows, squares.size()));
  return {to_vector(as_eigen(moments.means).row(0)),
          std::move(squares),
          (n_samples - 1) / count_per_weight,
          n_samples,
          most,
          moments.from_float32};
}

/// The leading components that stand above the rounding of the cells themselves.
Index numerical_rank(const Pca& model, const Columns& columns) {
  constexpr double never_rounding = 1e-6;  // Of the first variance.
  // Noise of one size in every cell has singular values up to this multiple of that size.
  const double edge =
      1 + (columns.n_samples > 0 ? std::sqrt(model.n_features() / columns.n_samples) : 0);
  const double rounding = 2 * edge * (columns.from_float32 ? 0x1p-23 : epsilon);
  const Vector& variances = model.explained_variance;
  Index rank = model.n_components();
  for (; rank > 0; --rank) {
    if (variances[rank - 1] > never_rounding * variances[0]) break;
    double noise = 0;
    for (Index col = 0; col < model.n_features(); ++col) {
      if (columns.squares[col] == 0) continue;
      const double size =
          std::abs(model.mean[col]) + std::sqrt(columns.squares[col] / columns.divisor);
      noise += std::pow(model.components(rank - 1, col) * rounding * size / model.scale[col], 2);
    }
    if (variances[rank - 1] > noise) break;
  }
  return rank;
}

/// Gives `spectrum` exactly `count` components. Those of no variance point in directions that
/// depend only on the span of the others, so that every route agrees.
void complete(Spectrum& spectrum, Index count, Index cols) {
  constexpr double slight = 1e-12;  // Smaller components may have leant on constant columns.
  const Index varying = (spectrum.squares.array() > 0).count();
  const Index sound =
      varying ? (spectrum.squares.array() > slight * spectrum.squares[0]).count() : 0;
  if (sound == count) return;
  require_memory(16.0 * count * cols, "the components", "ask for fewer of them");
  spectrum.squares.conservativeResizeLike(RowVector::Zero(count));
  spectrum.vectors.conservativeResize(count, cols);
  spectrum.vectors.bottomRows(count - varying).setZero();
  orthonormalize_rows(spectrum.vectors, sound);
}

/// Finds the spectrum of the columns times `factors`, whose squares sum to `total`; or gives up.
using Decompose =
    FunctionRef<std::optional<Spectrum>(const RowVector& factors, double total, Wanted wanted)>;

/// `available` is the most components that `decompose` can supply. Returns false if that gives up.
bool solve(Pca& model, const Columns& columns, const PcaOptions& options, Index available,
           Decompose decompose) {
  const Index cols = columns.squares.size();
  if (options.n_components > columns.most_components) {
    fail(ErrorKind::degenerate, {"n_components=", options.n_components, " must be at most ",
                                 "min(n_samples, n_features)=", columns.most_components});
  }
  if (options.minka && columns.n_samples < cols) {
    fail(ErrorKind::degenerate, {"n_components='mle' needs n_samples >= n_features"});
  }
  model.scale.assign(cols, 1.0);
  for (Index col = 0; options.scale && col < cols; ++col) {
    if (columns.squares[col] > 0) {
      model.scale[col] = std::sqrt(columns.squares[col] / columns.divisor);
    }
  }
  const RowVector factors = as_eigen(model.scale).cwiseInverse();
  const double total = columns.squares.cwiseProduct(factors).dot(factors);

  const auto choose = [&](const RowVector& squares) {
    return std::min(squares.size(), options.minka
                                        ? minka_dimension(squares, cols, columns.n_samples)
                                        : count_for_fraction(squares, options.variance_fraction));
  };
  const VectorCount rule = choose;
  const bool by_rule = options.minka || options.variance_fraction > 0;
  Index count = options.n_components >= 0 ? options.n_components : columns.most_components;
  Spectrum spectrum;
  if (total > 0) {
    auto found = decompose(factors, total, {std::min(count, available), by_rule ? &rule : nullptr});
    if (!found) return false;
    spectrum = std::move(*found);
  }
  if (by_rule) count = std::max<Index>(1, spectrum.squares.size());
  for (Index col = 0; col < spectrum.vectors.cols(); ++col) {
    if (columns.squares[col] == 0) spectrum.vectors.col(col).setZero();  // Not merely tiny.
  }
  complete(spectrum, count, cols);
  for (auto row : spectrum.vectors.rowwise()) row *= sign_of_largest(row);

  model.components = count > 0 ? to_matrix(spectrum.vectors) : Matrix(0, cols);
  model.explained_variance = to_vector(spectrum.squares / columns.divisor);
  model.total_variance = total / columns.divisor;
  model.noise_variance = count < cols ? spectrum.remainder / columns.divisor / (cols - count) : 0;
  model.mean = columns.mean;
  model.n_samples = columns.n_samples;
  model.whiten = options.whiten;
  model.unready.clear();
  model.rank = numerical_rank(model, columns);
  return true;
}

void solve_from_root(Pca& model, const PcaOptions& options) {
  const Scatter& scatter = model.moments.scatter;
  solve(model, columns_of(model.moments, as_eigen(scatter.diagonal())), options,
        scatter.cells.rows(), [&](const RowVector& factors, double total, Wanted wanted) {
          return leading_spectrum(
              {scatter.cells, Origin(Vector(scatter.cols()), to_vector(factors))}, total, wanted);
        });
}

/// The moments behind a model.
Moments resumed_moments(const Pca& model) {
  Moments moments = model.moments;
  if (moments.empty() && model.n_features() > 0) {
    fail(
        {"this model cannot be continued, because its fit never formed the covariance of the "
         "rows; call partial_fit for every chunk, the first included"});
  }
  if (model.n_components() > 0 && moments.scatter.cells.empty()) {
    const double divisor = (model.n_samples - 1) / moments.count_per_weight();
    Matrix& root = moments.scatter.cells = model.components;
    for (Index i = 0; i < root.rows(); ++i) {
      const double length = std::sqrt(model.explained_variance[i] * divisor);
      as_eigen(root).row(i).array() *= length * as_eigen(model.scale).array();
    }
  }
  return moments;
}

/// Nothing if float32 products turn out too coarse for the components that are asked for.
std::optional<Pca> try_fit(const DataView& data, const PcaOptions& options, Weights weights,
                           Precision precision) {
  Pca model;
  const bool with_scatter = data.cols() <= std::min(data.rows(), max_cols_with_scatter);
  RowVector squares;
  if (with_scatter) {
    model.moments = moments_of(data, weights, {}, precision);
    squares = as_eigen(model.moments.scatter.cells).diagonal();
  } else {
    ColumnMoments found = column_moments(data, weights);
    model.moments = std::move(found.moments);
    squares = std::move(found.squares);
  }
  if (precision == Precision::float32 && !fits_float32(squares / data.rows())) return std::nullopt;
  const Columns columns = columns_of(model.moments, std::move(squares));

  const auto decompose = [&](const RowVector& factors, double total, Wanted wanted) {
    const Matrix* known = with_scatter ? &model.moments.scatter.cells : nullptr;
    Matrix standardized;
    if (known && options.scale) known = &(standardized = scaled(*known, factors));
    return try_spectrum({data, Origin(columns.mean, to_vector(factors)), weights}, total, wanted,
                        precision, known);
  };
  if (!solve(model, columns, options, std::min(data.rows(), data.cols()), decompose)) {
    return std::nullopt;
  }

  if (model.noise_variance == 0) {
    // The components span the data, so they are a root of its scatter; see `resumed_moments`.
    model.moments.scatter = {Matrix(0, data.cols()), true};
  } else if (!with_scatter) {
    model.moments = {};
  }
  return model;
}

}  // namespace

Pca fit_pca(const DataView& data, const PcaOptions& options, Weights weights) {
  check_training_data(data, weights);
  check_some_weight(weights);
  check_options(options, data.cols());

  const double cols = data.cols(), side = std::min<double>(data.rows(), cols);
  const double count =
      options.n_components < 0 ? side : std::min<double>(options.n_components, side);
  require_memory(16 * count * cols + (4 * count > side ? 48 * side * side : 0), "PCA",
                 "ask for a small number of components");

  // If the eigen-solve outweighs the products, a try in float32 saves less than its failure costs.
  const bool needs_all = options.n_components == -1 && options.variance_fraction == 0;
  const bool is_squarish = 1.0 * data.rows() * cols < 16 * side * side;
  std::optional<Pca> model = try_fit(
      data, options, weights, needs_all && is_squarish ? Precision::float64 : fast_precision(data));
  if (!model) model = try_fit(data, options, weights, Precision::float64);
  return std::move(*model);
}

Pca partial_fit_pca(const Pca& earlier, const DataView& chunk, const PcaOptions& options,
                    Weights weights) {
  check_training_data(chunk, weights);
  check_options(options, chunk.cols());
  Pca model;
  model.moments = resumed_moments(earlier);
  if (!model.moments.empty()) check_columns(chunk, model.moments.means.cols());

  add_rows_as_root(model.moments, chunk, weights);
  solve_if_determined(model, [&] { solve_from_root(model, options); });
  if (!model.unready.empty()) model.mean.assign(chunk.cols(), 0.0);
  return model;
}

Pca fit_pca(const Chunks& chunks, const PcaOptions& options) {
  check_options(options, chunks.cols);
  Pca model;
  model.moments = ask(chunks, {.task = Question::root}).moments;
  solve_from_root(model, options);
  return model;
}

Pca fit_pca_from_covariance(const DataView& covariance, const PcaOptions& options,
                            std::span<const double> mean, double n_samples) {
  const Index cols = covariance.cols();
  Matrix matrix = checked_covariance(covariance);
  check_options(options, cols);
  if (options.minka && n_samples == 0) fail({"n_components='mle' needs n_samples"});

  const Columns columns{
      checked_mean(mean, cols, n_samples), as_eigen(matrix).diagonal(), 1, n_samples, cols, false};
  Pca model;
  solve(model, columns, options, cols, [&](const RowVector& factors, double total, Wanted wanted) {
    const double rounding = covariance.precision() == Precision::float32 ? 0x1p-23 : epsilon;
    return leading_spectrum(scaled(std::move(matrix), factors), total, wanted, rounding);
  });
  return model;
}

}  // namespace covary
