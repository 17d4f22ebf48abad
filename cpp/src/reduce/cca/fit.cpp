// The pairs are the singular vectors of the blocks' cross-products, once each block is whitened.
#include <cmath>

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "covary/cca.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/root.hpp"
#include "numeric/svd.hpp"
#include "reduce/cca/block.hpp"
#include "reduce/cca/joint.hpp"

namespace covary {
namespace {

void check_options(const CcaOptions& options, Index x_cols, Index y_cols) {
  if (y_cols < 1) fail({"y is empty: it has 0 columns"});
  const Index most = std::min(x_cols, y_cols);
  if (options.n_components != -1 && (options.n_components < 1 || options.n_components > most)) {
    fail({"n_components=", options.n_components, " must be between 1 and ", most,
          ", the columns of the narrower block"});
  }
  check_at_least("ridge", options.x_ridge, 0);
  check_at_least("ridge", options.y_ridge, 0);
}

void check_arguments(const DataView& x, const DataView& y, const CcaOptions& options,
                     Weights weights) {
  check_training_data(x, weights);
  if (y.rows() != x.rows()) {
    fail({"X and y have inconsistent numbers of samples: ", x.rows(), " and ", y.rows()});
  }
  check_options(options, x.cols(), y.cols());
}

void check_ranks(const Cca& model, const CcaOptions& options) {
  const Index x = model.x.rank, y = model.y.rank;
  if (x == 0 || y == 0) fail(ErrorKind::degenerate, {x ? "y" : "X", " is constant"});
  // Two subspaces that are too large for the space of centred rows have to meet.
  const Index room = model.moments.rows - 1, forced = x + y - room;
  if (forced > 0 && !model.has_ridge) {
    fail(ErrorKind::degenerate,
         {forced >= std::min(x, y) ? Text("all") : Text(forced),
          " of the correlations are trivially 1, because ", room + 1,
          " samples are too few for blocks of rank ", x, " and ", y, "; set ridge above 0"});
  }
  if (options.n_components > std::min(x, y)) {
    fail(ErrorKind::degenerate, {"n_components=", options.n_components,
                                 " is too many for blocks of rank ", x, " and ", y});
  }
}

/// Variates of unit length.
struct Variates {
  RowMatrix coefficients;
  RowMatrix own;                          ///< Their products with the block's columns.
  RowMatrix other;                        ///< With the other block's.
  std::optional<Cholesky> overlaps = {};  ///< With each other, which only a ridge gives them.

  Variates(const Block& block, const Block& opposite, RowMatrix rows)
      : coefficients(std::move(rows)), own(block.times_scatter(coefficients, block)) {
    if (block.ridge() > 0) {
      const RowVector gains = standardizing(own.cwiseProduct(coefficients).rowwise().sum());
      coefficients = gains.asDiagonal() * coefficients;
      own = gains.asDiagonal() * own;
      Matrix products = to_matrix(product(own, coefficients.transpose()));
      as_eigen(products).diagonal().setConstant(1 + 1e-12);
      overlaps = Cholesky::of(std::move(products), 0);
      if (!overlaps) fail(ErrorKind::degenerate, {"the variates coincide; ask for fewer pairs"});
    }
    other = block.times_scatter(coefficients, opposite);
  }

  /// Columns x pairs, from the columns' `products` with the variates.
  Matrix regression(const RowMatrix& products, double root) const {
    Matrix result = to_matrix(products.transpose() / root);
    if (overlaps) {
      overlaps->solve(as_eigen(result));
      overlaps->solve_transposed(as_eigen(result));
    }
    return result;
  }
};

/// `root` is the length of a column of unit variance.
void describe(CcaBlock& out, const Block& block, const Variates& own, const Variates& other,
              double root) {
  const auto correlations = [&](const RowMatrix& products) {
    return to_matrix((products * standardizing(block.squares()).asDiagonal())
                         .transpose()
                         .cwiseMax(-1)
                         .cwiseMin(1));
  };
  out.deviations = to_vector(block.squares().cwiseSqrt() / root);
  out.coefficients = to_matrix(own.coefficients.transpose() * root);
  out.loadings = correlations(own.own);
  out.cross_loadings = correlations(other.other);
  out.reconstruction = own.regression(own.own, root);
}

/// Returns false if the moments are dense, and that has cost too many digits.
bool solve(Cca& model, const DataView& x, const DataView& y, const CcaOptions& options,
           Weights weights) {
  const Moments& moments = model.moments;
  const Block first(moments, {0, x.cols()}, options.x_ridge, options.scale);
  const Block second(moments, {x.cols(), y.cols()}, options.y_ridge, options.scale);
  model.x.mean = to_vector(first.mean());
  model.y.mean = to_vector(second.mean());
  model.has_ridge = options.x_ridge > 0 || options.y_ridge > 0;
  model.scale = options.scale;
  model.n_samples = moments.n_samples();
  if (moments.rows < 2) fail(ErrorKind::degenerate, {"CCA needs at least 2 samples; got 1 sample"});

  const auto x_basis = first.whitening(x, weights);
  const auto y_basis = x_basis ? second.whitening(y, weights) : std::nullopt;
  if (!y_basis) return false;
  model.x.rank = x_basis->rows();
  model.y.rank = y_basis->rows();
  check_ranks(model, options);

  // The larger rank goes down the rows, so that the decomposition is of the smaller.
  const bool swapped = model.x.rank < model.y.rank;
  RowMatrix cross = product(first.times_scatter(*x_basis, second), y_basis->transpose());
  if (swapped) cross.transposeInPlace();
  const Spectrum spectrum = leading_spectrum({view(cross), Origin(Vector(cross.cols()))},
                                             cross.squaredNorm(), {cross.cols()});
  RowMatrix right =
      spectrum.vectors.topRows(options.n_components < 0 ? cross.cols() : options.n_components);
  RowMatrix left = product(right, cross.transpose());
  orthonormalize_rows(left);
  if (swapped) left.swap(right);

  RowMatrix a = product(left, *x_basis), b = product(right, *y_basis);
  const RowVector lengths = first.squares().cwiseSqrt();
  for (Index i = 0; i < a.rows(); ++i) {
    const double sign = sign_of_largest(a.row(i).cwiseProduct(lengths));
    a.row(i) *= sign;
    b.row(i) *= sign;
  }
  const Variates u(first, second, std::move(a)), v(second, first, std::move(b));
  const double root = std::sqrt((model.n_samples - 1) / moments.count_per_weight());
  describe(model.x, first, u, v, root);
  describe(model.y, second, v, u, root);
  model.prediction = u.regression(u.other, root);
  model.all_correlations = to_vector(spectrum.squares.cwiseSqrt().cwiseMin(1));
  model.unready.clear();
  return true;
}

}  // namespace

Cca fit_cca(const DataView& x, const DataView& y, const CcaOptions& options, Weights weights) {
  check_arguments(x, y, options, weights);
  check_some_weight(weights);
  Cca model;
  if (x.rows() >= x.cols() + y.cols()) {
    model.moments = joint_moments(x, y, weights);
    if (solve(model, x, y, options, weights)) return model;
    model.moments = {};
  }
  add_joint_rows(model.moments, x, y, weights);
  solve(model, x, y, options, weights);
  return model;
}

Cca partial_fit_cca(const Cca& earlier, const DataView& x, const DataView& y,
                    const CcaOptions& options, Weights weights) {
  check_arguments(x, y, options, weights);
  if (earlier.n_features() > 0) {
    check_columns(x, earlier.n_features());
    check_columns(y, earlier.n_targets(), "y");
  }
  Cca model;
  model.moments = earlier.moments;
  add_joint_rows(model.moments, x, y, weights);
  solve_if_determined(model, [&] { solve(model, x, y, options, weights); });
  return model;
}

Cca fit_cca(const Chunks& chunks, Index y_cols, const CcaOptions& options) {
  check_options(options, chunks.cols, y_cols);
  Cca model;
  model.moments = ask(chunks, {.task = Question::root}).moments;
  if (model.moments.means.cols() != chunks.cols + y_cols) fail({"the chunks lack columns of y"});
  solve(model, Matrix(0, chunks.cols), Matrix(0, y_cols), options, {});  // A root needs no rows.
  return model;
}

}  // namespace covary
