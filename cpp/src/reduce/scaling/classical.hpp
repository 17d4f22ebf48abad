// Classical scaling of dissimilarities in tiles, which three methods share.
#pragma once

#include "covary/classical_mds.hpp"
#include "numeric/distance/pair_tiles.hpp"
#include "numeric/eigen/symmetric.hpp"
#include "numeric/origin.hpp"

namespace covary {

struct Axes {
  RowVector values;
  RowMatrix coordinates;  ///< Axes x objects; zeros where the value is not positive.
};

/// B = -1/2 J D J, where D holds the squares of the dissimilarities plus `constant`, and J centres.
template <class T>
class InnerProducts {
 public:
  explicit InnerProducts(const PairTiles<T>& tiles, double constant = 0)
      : tiles_(tiles), constant_(constant) {}
  /// Of tiles that hold D itself, which spares each pass the squaring.
  static InnerProducts of_squares(const PairTiles<T>& tiles) {
    InnerProducts products(tiles);
    products.has_squares_ = true;
    return products;
  }

  /// vectors B, in one pass over the tiles.
  RowMatrix times(const RowMatrix& vectors) const;
  RowMatrix dense() const;
  /// Of B times `sign`, with residuals of at most `tol` times the value.
  Eigenpairs leading(Index count, double tol, double sign = 1) const;
  /// Values within `noise` times the first are 0, as are those within rounding.
  Axes axes(Index count, double tol, double noise = 0) const;

  struct Sums {
    RowVector row_means;  ///< Of D.
    double squares;       ///< Of B's cells.
  };
  Sums sums() const;

 private:
  /// A tile of D, for which there is `room`.
  const T* squares_of(Range rows, Range cols, const T* tile, T* room) const;

  const PairTiles<T>& tiles_;
  double constant_;
  bool has_squares_ = false;
};

inline constexpr double exact_tol = 1e-9;

/// For `axes` and `row_means` that are in multiples of `unit`.
Triangulation triangulation_of(const Axes& axes, const RowVector& row_means, double unit);
void validate_triangulation(const Triangulation& map, Index axes, Index anchors);
/// Writes row `row` of `out`, from dissimilarities that it overwrites.
void triangulate(const Triangulation& map, double* dissimilarities, const OutputView& out,
                 Index row);

/// Sets each axis's sign; with `turns`, first centres the points and turns them to their principal
/// axes. `map`, if given, is changed to match. Returns the axes' sums of squares.
Vector orient(Matrix& embedding, bool turns, Triangulation* map = nullptr);

/// `count` of `size` objects, at random and in order; none if that would be all of them.
Places draw_landmarks(Index size, Index count, Index n_components, std::uint64_t seed);
/// At least two objects, and from 1 to that many axes.
void check_map_size(Index objects, Index n_components);

}  // namespace covary
