#include <cmath>

#include "numeric/eigen/symmetric.hpp"
#include "tour/index.hpp"
#include "tour/planes.hpp"

namespace covary {
namespace {

/// One less Wilks' lambda, 1 - |A'W A| / |A'(W + B) A|. On the standardised columns, the penalty
/// moves the scatter within classes W toward the identity, and shrinks that between them B alike.
/// The coordinates are principal axes, so W + B is diagonal in them.
class ClassIndex : public ViewIndex {
 public:
  ClassIndex(const Cloud& cloud, double penalty)
      : totals_((1 - penalty) + penalty * cloud.sphering().rowwise().squaredNorm().array()) {
    const Index classes = std::ranges::max(cloud.labels()) + 1;
    RowVector sizes = RowVector::Zero(classes);
    means_ = RowMatrix::Zero(classes, cloud.dimension());
    for (Index i = 0; i < cloud.size(); ++i) {
      sizes[cloud.labels()[i]] += cloud.shares()[i];
      means_.row(cloud.labels()[i]) += cloud.shares()[i] * cloud.rows().row(i);
    }
    means_ = std::sqrt(1 - penalty) * standardizing(sizes).asDiagonal() * means_;
  }

  bool is_smooth() const override { return false; }

  double value(const RowMatrix& basis, RowMatrix*) const override {
    const auto determinant = [](const RowMatrix& square) {
      return square.size() == 1 ? square(0, 0)
                                : square(0, 0) * square(1, 1) - square(0, 1) * square(1, 0);
    };
    const RowMatrix total = product(RowMatrix(basis * totals_.asDiagonal()), basis.transpose());
    const RowMatrix images = product(basis, means_.transpose());
    return 1 - determinant(total - product(images, images.transpose())) / determinant(total);
  }

  /// Where the classes need fewer directions, the leading principal axes make up the rest.
  RowMatrix best_basis(Index count) const override {
    const RowVector factors = totals_.cwiseSqrt().cwiseInverse();
    const RowMatrix scaled = means_ * factors.asDiagonal();
    const Eigenpairs pairs = symmetric_eigen(view(product(scaled, scaled.transpose())));
    RowMatrix basis = RowMatrix::Identity(count, totals_.size());
    for (Index i = 0, next = 0; i < count; ++i) {
      if (i < pairs.values.size() && pairs.values[i] > 1e-12) {
        basis.row(i) = product(pairs.vectors.row(i), scaled).cwiseProduct(factors).normalized();
      } else {
        if (i > 0 && std::abs(basis(0, next)) > 0.9) ++next;
        basis.row(i) = RowVector::Unit(totals_.size(), next);
      }
    }
    make_basis(basis);
    return basis;
  }

 private:
  RowVector totals_;
  RowMatrix means_;  ///< Scaled so that B is their cross-products.
};

}  // namespace

std::unique_ptr<ViewIndex> make_class_index(const Cloud& cloud, double penalty) {
  return std::make_unique<ClassIndex>(cloud, penalty);
}

}  // namespace covary
