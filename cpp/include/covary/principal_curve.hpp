// Principal curves and surfaces (Hastie and Stuetzle 1989): each point is the mean of the rows that
// project on it. A fit alternates between smoothing the columns against the rows' coordinates and
// projecting the rows again, and is linear in the rows.
#pragma once

#include <span>
#include <string_view>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

struct ManifoldOptions {
  /// The smoother's degrees of freedom. 0 takes 6 for a curve and 12 for a surface, or as many more
  /// as cut the squared distances by more than they lengthen it.
  double df = 0;
  /// Start from the principal components alone. Otherwise starts that follow a graph of the rows
  /// compete with them.
  bool pca_start = false;
  /// If not empty, the start: the rows' own coordinates, one or two each, in any units. For a
  /// closed curve they are angles in radians.
  Matrix coordinates = {};
  Index max_iter = 200;
  /// Stops when a step changes the squared distances by less than this share, or four in a row have
  /// not cut them. The best step wins.
  double tol = 1e-3;
};

struct PrincipalCurveOptions {
  ManifoldOptions fit = {.tol = 2e-4};  ///< A curve can lie nearly still before it bends.
  bool closed = false;
  /// If not empty, the start: a line through these points. With no iterations it is the result.
  Matrix points = {};
};

/// What a fit reports, for a curve or a surface.
struct ManifoldFit {
  double df = 0;
  double mean_squared_distance = 0;
  double total_variance = 0;  ///< The mean squared distance from the mean.
  double n_samples = 0;
  Convergence convergence;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("df", self.df);
    visit("mean_squared_distance", self.mean_squared_distance);
    visit("total_variance", self.total_variance);
    visit("n_samples", self.n_samples);
    visit("convergence", self.convergence);
  }
};

/// A line of short segments, between the outermost projections of the training rows. Unless the
/// user gave the start, it runs so that the column that differs most between its ends rises. A
/// closed one begins where its widest column is least, and sets off so that the fastest one rises.
struct PrincipalCurve {
  static constexpr std::string_view kind = "principal_curve";

  Vector mean;
  Matrix offsets;  ///< The vertices, less the mean. The last of a closed curve repeats the first.
  bool closed = false;
  ManifoldFit fit;

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return 1; }
  Matrix vertices() const;
  /// From the first vertex to each.
  Vector arc_lengths() const;

  /// The arc length of each row's nearest point, as one column.
  void transform(const DataView& data, const OutputView& lengths) const;
  /// Lengths beyond an end give that end, or wrap around a closed curve.
  void inverse_transform(const DataView& lengths, const OutputView& data) const;
  void squared_distances(const DataView& data, std::span<double> out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("mean", self.mean);
    visit("offsets", self.offsets);
    visit("closed", self.closed);
    visit("fit", self.fit);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;

  detail::Lazy<Scorer> scorer_;
};

/// A bicubic spline on a rectangle that reaches a little past the training rows. Coordinates run
/// from 0 to `extent`, and are on average lengths along the surface. Unless the user gave the
/// start, each runs so that the column that changes most along it rises.
struct PrincipalSurface {
  static constexpr std::string_view kind = "principal_surface";

  Vector mean;
  Matrix offsets;        ///< The uniform B-splines' control points less the mean, line after line.
  Index line_count = 0;  ///< The lines of control points, which follow the first coordinate.
  Vector extent;
  ManifoldFit fit;

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return 2; }

  /// The coordinates of each row's nearest point.
  void transform(const DataView& data, const OutputView& coordinates) const;
  /// Coordinates beyond an edge give that edge.
  void inverse_transform(const DataView& coordinates, const OutputView& data) const;
  void squared_distances(const DataView& data, std::span<double> out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("mean", self.mean);
    visit("offsets", self.offsets);
    visit("line_count", self.line_count);
    visit("extent", self.extent);
    visit("fit", self.fit);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;

  detail::Lazy<Scorer> scorer_;
};

PrincipalCurve fit_principal_curve(const DataView& data, const PrincipalCurveOptions& options = {},
                                   Weights weights = {});
PrincipalSurface fit_principal_surface(const DataView& data, const ManifoldOptions& options = {},
                                       Weights weights = {});

}  // namespace covary
