#pragma once

#include "covary/labels.hpp"
#include "covary/matrix.hpp"

namespace covary {

/// A sum of outer products of rows, S, in one of two forms.
struct Scatter {
  /// S itself, or if `is_root` any F with F'F = S. A root is the smaller form when there are fewer
  /// rows than columns, and does not square the condition number.
  Matrix cells;
  bool is_root = false;

  Index cols() const { return cells.cols(); }
  Vector diagonal() const;
  Matrix dense() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("cells", self.cells);
    visit("is_root", self.is_root);
  }
};

/// Weighted means of one or more groups of rows, and the scatter pooled within the groups.
struct Moments {
  Index rows = 0;  ///< Those with a positive weight.
  Vector weights;  ///< The total of each group.
  Matrix means;    ///< Groups x columns; zero for a group of no weight.
  Scatter scatter;
  bool from_float32 = false;  ///< Whether any of the rows were rounded to float32.

  bool empty() const { return weights.empty(); }
  double total_weight() const;
  /// The total weight; or `rows`, if the weights average under 1 and so cannot be counts.
  double n_samples() const;
  /// The observations that one unit of weight stands for.
  double count_per_weight() const;
  /// The observations, less one for each group that has any.
  double degrees_of_freedom() const;
  /// Becomes the moments of both sets of rows (Chan, Golub and LeVeque 1983). Two roots give a
  /// root; otherwise the result is dense.
  void merge(const Moments& other);
  /// Throws unless the parts are empty, or fit each other and the given sizes.
  void validate(Index groups, Index cols) const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("rows", self.rows);
    visit("weights", self.weights);
    visit("means", self.means);
    visit("scatter", self.scatter);
    visit("from_float32", self.from_float32);
  }
};

/// One pass over `data`, whatever its distance from the origin. The scatter is a root if there are
/// fewer rows than columns. `products` may be float32 only for float32 data; sums are double.
Moments compute_moments(const DataView& data, Weights weights = {}, const LabelView& groups = {},
                        Precision products = Precision::float64);

}  // namespace covary
