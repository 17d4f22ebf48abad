#pragma once

#include <memory>

#include "covary/pursuit.hpp"
#include "numeric/dense.hpp"

namespace covary {

/// Sphered rows, each in a SIMD lane.
class Cloud {
 public:
  /// `sphering` has a row of coefficients of the standardised columns for each coordinate.
  Cloud(const RowMatrix& rows, const Vector& weights, std::vector<std::int32_t> labels,
        RowMatrix sphering);

  Index size() const { return size_; }
  Index width() const { return lanes_.cols(); }  ///< The size, padded.
  Index dimension() const { return lanes_.rows(); }
  double observations() const { return observations_; }
  /// They sum to 1, and are 0 in the padding.
  const double* shares() const { return shares_.data(); }
  const std::vector<std::int32_t>& labels() const { return labels_; }
  const RowMatrix& sphering() const { return sphering_; }
  auto rows() const { return lanes_.leftCols(size_).transpose(); }

  /// Fills two rows of `width()` cells. The second is 0 for a basis of one.
  void project(const RowMatrix& basis, double* points) const;
  /// The gradient for a basis of `count`, from the `slopes` for the points.
  RowMatrix pull_back(const double* slopes, Index count) const;

 private:
  Index size_;
  double observations_;
  RowMatrix lanes_;
  RowVector shares_;
  std::vector<std::int32_t> labels_;
  RowMatrix sphering_;
};

/// How interesting a view of a cloud is.
class ViewIndex {
 public:
  virtual ~ViewIndex() = default;

  /// Only a smooth index is asked for its `gradient`.
  virtual double value(const RowMatrix& basis, RowMatrix* gradient = nullptr) const = 0;
  virtual bool is_smooth() const { return true; }
  /// Whether it has so many small peaks that starts should first climb a plainer index.
  virtual bool is_rugged() const { return false; }
  /// The maximum, if that has a closed form.
  virtual RowMatrix best_basis(Index) const { return {}; }
};

bool needs_labels(std::string_view index);
std::unique_ptr<ViewIndex> make_index(const Cloud& cloud, const PursuitOptions& options,
                                      const CustomIndex& custom = {});
std::unique_ptr<ViewIndex> make_class_index(const Cloud& cloud, double penalty);
std::unique_ptr<ViewIndex> make_posse_index(const Cloud& cloud);
std::unique_ptr<ViewIndex> make_friedman_tukey_index(const Cloud& cloud);

}  // namespace covary
