#include <Eigen/LU>
#include <cmath>

#include "base/checks.hpp"
#include "covary/mds.hpp"
#include "numeric/moments.hpp"
#include "numeric/svd.hpp"

namespace covary {
namespace {

/// Centred points of unit total squares, in `cols` columns.
struct Shape {
  RowMatrix points;
  RowVector center;
  double size;

  Shape(const DataView& data, Index cols, std::string_view name)
      : points(RowMatrix::Zero(data.rows(), cols)), center(RowVector::Zero(cols)) {
    check_training_data(data, {});
    check_finite(data, name);
    const ColumnMoments columns = column_moments(data, {});
    size = std::sqrt(columns.squares.sum());
    if (size == 0) fail(ErrorKind::degenerate, {"the points of ", name, " are all equal"});
    center.head(data.cols()) = as_eigen(columns.moments.means);
    const Matrix cells = Centred{data, Origin(columns.moments.means.view())}.to_dense();
    points.leftCols(data.cols()) = as_eigen(cells) / size;
  }
};

}  // namespace

Procrustes procrustes(const DataView& target, const DataView& source, bool scales, bool reflects) {
  if (target.rows() != source.rows()) {
    fail({"target has ", target.rows(), " rows, but source has ", source.rows()});
  }
  const Index cols = std::max(target.cols(), source.cols());
  require_memory(48.0 * cols * (cols + target.rows()), "Procrustes analysis", "use fewer columns");
  const Shape to(target, cols, "target"), from(source, cols, "source");
  const RowMatrix cross = product(from.points.transpose(), to.points);
  const RowMatrix right = cross.isZero(0) ? RowMatrix::Identity(cols, cols)
                                          : leading_spectrum({view(cross), Origin(Vector(cols))},
                                                             cross.squaredNorm(), {cols})
                                                .vectors;
  RowMatrix left = product(right, cross.transpose());
  orthonormalize_rows(left);
  if (!reflects && left.determinant() * right.determinant() < 0) left.bottomRows(1) *= -1;
  const RowMatrix rotation = product(left.transpose(), right);

  const double ratio =
      scales ? std::max(0.0, rotation.cwiseProduct(cross).sum()) : from.size / to.size;
  const RowMatrix moved = ratio * product(from.points, rotation);
  const double scale = scales ? ratio * to.size / from.size : 1;
  return {to_matrix((moved * to.size).rowwise() + to.center), to_matrix(rotation), scale,
          to_vector(to.center - scale * product(from.center, rotation)),
          (moved - to.points).squaredNorm()};
}

}  // namespace covary
