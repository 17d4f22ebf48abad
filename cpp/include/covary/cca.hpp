#pragma once

#include <string>
#include <string_view>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/moments.hpp"

namespace covary {

struct CcaOptions {
  Index n_components = -1;  ///< By default, all the pairs that the blocks' ranks allow.
  /// Added to the diagonal of each block's correlation matrix. Without `scale` it is added to the
  /// covariance matrix, times the block's mean variance.
  double x_ridge = 0;
  double y_ridge = 0;
  bool scale = true;
};

/// One of the two sets of columns. Its matrices are columns x pairs.
struct CcaBlock {
  Vector mean;
  Vector deviations;      ///< Over n - 1; 0 for a constant column.
  Matrix coefficients;    ///< Centred rows times these are the variates, of unit variance.
  Matrix loadings;        ///< The columns' correlations with this block's variates,
  Matrix cross_loadings;  ///< and with the other block's.
  Matrix reconstruction;  ///< The regression of the columns on this block's variates.
  Index rank = 0;

  Index n_features() const { return std::ssize(mean); }
  /// The mean share of the columns' variances that each of the other block's variates explains.
  Vector redundancy() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("mean", self.mean);
    visit("deviations", self.deviations);
    visit("coefficients", self.coefficients);
    visit("loadings", self.loadings);
    visit("cross_loadings", self.cross_loadings);
    visit("reconstruction", self.reconstruction);
    visit("rank", self.rank);
  }
};

/// Entry i tests that pair i and all later ones are uncorrelated, by Rao's F approximation.
struct WilksTests {
  Vector lambda;
  Vector f;
  Vector df1;
  Vector df2;
  Vector p_value;
};

/// Pairs come in order of falling correlation. The largest of x's weights, for standardised
/// columns, is positive.
struct Cca {
  static constexpr std::string_view kind = "cca";

  CcaBlock x;
  CcaBlock y;
  /// Of every pair, kept or not. With a ridge they are shrunk by it, as in what is maximised.
  Vector all_correlations;
  Matrix prediction;  ///< y's columns x pairs: their regression on x's variates.
  bool has_ridge = false;
  bool scale = true;
  double n_samples = 0;
  Moments moments;  ///< Of x and y side by side: what `partial_fit_cca` continues from.
  /// If not empty, why the chunks so far do not determine a model.
  std::string unready = "it has seen no rows";

  Index n_features() const { return x.n_features(); }
  Index n_targets() const { return y.n_features(); }
  Index n_components() const { return prediction.cols(); }
  Vector correlations() const;
  /// Of `x` or `y`: its coefficients for standardised columns, if `scale`.
  Matrix weights(const CcaBlock& block) const;
  /// Its loadings or cross-loadings; without `scale` as covariances.
  Matrix loadings(const CcaBlock& block, bool cross = false) const;
  /// Throws if there is a ridge, under which the tests do not hold.
  WilksTests wilks_tests() const;
  /// `predict` is x times the transpose of `coef()`, plus `intercept()`.
  Matrix coef() const;
  Vector intercept() const;

  void transform(const DataView& data, const OutputView& variates) const;
  void transform_y(const DataView& data, const OutputView& variates) const;
  void inverse_transform(const DataView& variates, const OutputView& data) const;
  void inverse_transform_y(const DataView& variates, const OutputView& data) const;
  /// y from x's variates: reduced-rank regression, which with all pairs is least squares.
  void predict(const DataView& data, const OutputView& targets) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("x", self.x);
    visit("y", self.y);
    visit("all_correlations", self.all_correlations);
    visit("prediction", self.prediction);
    visit("has_ridge", self.has_ridge);
    visit("scale", self.scale);
    visit("n_samples", self.n_samples);
    visit("moments", self.moments);
    visit("unready", self.unready);
  }

 private:
  struct Maps;
  const Maps& maps() const;

  detail::Lazy<Maps> maps_;
};

/// The combinations of x's columns and of y's that correlate most, each uncorrelated with the
/// earlier ones (Hotelling 1936). In closed form: O(n p^2 + p^3) for p columns in all.
Cca fit_cca(const DataView& x, const DataView& y, const CcaOptions& options = {},
            Weights weights = {});

/// The model of all the rows behind `earlier` (a default `Cca` at first) and the chunk.
Cca partial_fit_cca(const Cca& earlier, const DataView& x, const DataView& y,
                    const CcaOptions& options = {}, Weights weights = {});

}  // namespace covary
