// Tours: smooth paths among the planes of a space (Asimov 1985; Buja, Cook, Asimov and Hurley
// 2005). A frame is two orthonormal rows, and a list of frames has them one under the other.
#pragma once

#include <cstdint>
#include <vector>

#include "covary/matrix.hpp"

namespace covary {

enum class TourScale {
  none,
  standard,  ///< Each column has unit variance.
  sphere,    ///< And they are uncorrelated, while staying as near to themselves as they can.
};

/// A tour looks at (x - center) * forward.
struct TourSpace {
  Vector center;
  Matrix forward;
  Matrix backward;  ///< Rows of coefficients of the columns, times this, are directions there.
};

TourSpace tour_space(const DataView& data, TourScale scale);

struct TourPath {
  Matrix frames;
  std::vector<std::int32_t> stops;  ///< The frames that show the views.
};

/// Along geodesics, with no spin inside the plane, `step` radians a frame. Each pair of rows of
/// `views` spans a plane. The path lands on the last, or with `lands_on_all` on each, by one
/// shorter step; otherwise it turns a little before.
TourPath tour_through(const Matrix& views, double step = 0.05, bool lands_on_all = true);

/// Toward one random plane after another.
Matrix grand_tour(Index cols, Index frames, double step = 0.05, std::uint64_t seed = 0);

}  // namespace covary
