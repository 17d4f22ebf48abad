#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "classify/decision.hpp"
#include "classify/lda/covariance.hpp"
#include "covary/lda.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

RowMatrix offsets_of(const Lda& model) {
  return as_eigen(model.means).rowwise() - as_eigen(model.center);
}

/// The log posteriors are (x - center) slopes' + biases. With two classes, and `as_odds`, they are
/// one function: the second less the first.
struct Discriminants {
  RowMatrix slopes;
  RowVector biases;

  Discriminants(const Lda& model, bool as_odds) {
    check_ready(model.unready);
    slopes = as_eigen(model.slopes);
    biases = -0.5 * slopes.cwiseProduct(offsets_of(model)).rowwise().sum();
    for (Index j = 0; j < biases.size(); ++j) biases[j] += std::log(model.priors[j]);
    if (as_odds && slopes.rows() == 2) {
      slopes = (slopes.row(1) - slopes.row(0)).eval();
      biases = RowVector::Constant(1, biases[1] - biases[0]);
    }
  }
};

/// Scores by discriminants. A prior of zero makes a bias infinite, which `RowMap` would take for a
/// bad cell, so those are filled in afterwards.
class DiscriminantMap {
 public:
  DiscriminantMap(const Vector& center, const Discriminants& functions)
      : biases_(functions.biases),
        map_(Origin(center), functions.slopes, biases_.array().isFinite().select(biases_, 0)) {}

  Index outputs() const { return map_.outputs(); }

  void judge(const DataView& data, const Verdict& verdict) const {
    map_.for_each_tile(data, verdict.cycles(), [&]<class T>(Range rows, Padded<T> tile) {
      for (Index j = 0; j < outputs(); ++j) {
        if (std::isinf(biases_[j])) {
          std::fill_n(tile.row(j), tile.stride, static_cast<T>(biases_[j]));
        }
      }
      verdict(rows, tile);
    });
  }

 private:
  RowVector biases_;
  RowMap map_;
};

}  // namespace

struct Lda::Scorer {
  DiscriminantMap posteriors;
  DiscriminantMap decisions;
  RowMap coordinates;
};

struct Lda::Metric {
  Whitener whitener;
  RowMatrix means;  ///< Whitened.
};

const Lda::Scorer& Lda::scorer() const {
  return scorer_.get([&] {
    return Scorer{{center, Discriminants(*this, false)},
                  {center, Discriminants(*this, true)},
                  {Origin(center), as_eigen(scalings).leftCols(n_components).transpose()}};
  });
}

Matrix Lda::covariance() const {
  check_ready(unready);
  Matrix result = covariance_of(*this).scatter.dense();
  as_eigen(result) *= scatter_factor;
  as_eigen(result).diagonal() += as_eigen(ridge);
  return result;
}

Matrix Lda::coef() const {
  return to_matrix(Discriminants(*this, true).slopes);
}

Vector Lda::intercept() const {
  const Discriminants functions(*this, true);
  return to_vector(functions.biases - product(as_eigen(center), functions.slopes.transpose()));
}

Vector Lda::explained_variance_ratio() const {
  check_ready(unready);
  const RowVector all = as_eigen(separations);
  return to_vector(all.head(n_components) / (all.isZero(0) ? 1 : all.sum()));
}

void Lda::judge(const DataView& data, const Verdict& verdict) const {
  scorer().posteriors.judge(data, verdict);
}

void Lda::decision_function(const DataView& data, const OutputView& out) const {
  const DiscriminantMap& decisions = scorer().decisions;
  check_output(out, data.rows(), decisions.outputs());
  decisions.judge(data, {Verdict::scores, decisions.outputs(), &out});
}

void Lda::transform(const DataView& data, const OutputView& out) const {
  scorer().coordinates.write(data, out);
}

void Lda::mahalanobis(const DataView& data, const OutputView& out) const {
  check_ready(unready);
  check_columns(data, n_features());
  check_output(out, data.rows(), n_classes());
  const Metric& metric = metric_.get([&] {
    Whitener whitener(covariance_of(*this), tol);
    RowMatrix whitened = whitener.whiten(offsets_of(*this));
    return Metric{std::move(whitener), std::move(whitened)};
  });
  const double cycles = data.cols() * (4 + product_cycles<double>(rank + n_classes()));
  for_each_centred_block(data, Origin(center), cycles, [&](Range rows, auto block) {
    const RowMatrix images = metric.whitener.whiten(block);
    const Index stride = simd::padded<double>(rows.count);
    const Scratch<double> cells((images.cols() + n_classes()) * stride);
    const Padded<double> tile{cells.data(), stride}, squares = tile.at(images.cols(), 0);
    pack(view(images.transpose()), tile);
    panel_product<double>(view(metric.means), tile, stride, squares, Update::assign,
                          Term::squared_difference);
    store_lanes<double>(squares, rows, out);
  });
}

void Lda::validate() const {
  const Index classes = n_classes(), cols = n_features();
  require_intact(classes >= 2 && cols >= 1, "class means");
  moments.validate(classes, cols);
  if (!unready.empty()) return;
  const auto has_shape = [](const Matrix& matrix, Index height, Index width) {
    return matrix.rows() == height && matrix.cols() == width;
  };
  require_intact(has_shape(means, classes, cols) && has_shape(slopes, classes, cols) &&
                     std::ssize(center) == cols,
                 "coefficients");
  require_intact(std::ssize(priors) == classes && std::ssize(shrinkage) == classes &&
                     (as_eigen(priors).array() >= 0).all() && !as_eigen(priors).isZero(0),
                 "priors");
  require_intact_costs(*this);
  require_intact(has_shape(scalings, cols, std::ssize(separations)) && n_components >= 1 &&
                     n_components <= scalings.cols(),
                 "coordinates");
  const Scatter& shared = covariance_of(*this).scatter;
  require_intact(scatter_factor >= 0 && shared.cols() == cols &&
                     (shared.is_root || shared.cells.rows() == cols) && std::ssize(ridge) == cols,
                 "covariances");
}

}  // namespace covary
