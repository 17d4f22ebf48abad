#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "covary/mds.hpp"
#include "numeric/origin.hpp"
#include "reduce/scaling/metric_stress.hpp"
#include "reduce/scaling/ordinal_stress.hpp"

namespace covary {
namespace {

using Values = Eigen::Array<double, 1, Eigen::Dynamic>;

/// Between the knots it interpolates, and beyond them it keeps the ratio at the nearest.
double disparity_of(const Mds& model, double dissimilarity) {
  const Vector &knots = model.knots, &levels = model.levels;
  const Index above = std::ranges::upper_bound(knots, dissimilarity) - knots.begin();
  if (above == 0 || above == std::ssize(knots)) {
    const Index end = std::max<Index>(above - 1, 0);
    return knots[end] > 0 ? dissimilarity * (levels[end] / knots[end]) : dissimilarity;
  }
  return std::lerp(levels[above - 1], levels[above],
                   (dissimilarity - knots[above - 1]) / (knots[above] - knots[above - 1]));
}

/// One new object among fixed ones.
struct Placement {
  const RowMatrix& axes;
  Values targets;
  Values weights;  ///< They sum to 1.

  /// Takes Guttman's steps until they are negligible. Returns the stress before the last.
  double settle(RowVector& place, int most_steps) const {
    Values distances(axes.cols()), ratios;
    double stress = 0;
    for (int step = 0; step < most_steps; ++step) {
      distances.setConstant(1e-300);
      for (Index axis = 0; axis < axes.rows(); ++axis) {
        distances += (axes.row(axis).array() - place[axis]).square();
      }
      distances = distances.sqrt();
      stress = (weights * (distances - targets).square()).sum();
      ratios = weights * (1 - targets / distances);
      double moved = 0;
      for (Index axis = 0; axis < axes.rows(); ++axis) {
        const double move = (ratios * (axes.row(axis).array() - place[axis])).sum();
        place[axis] += move;
        moved += std::abs(move);
      }
      if (!(moved > 1e-10)) break;
    }
    return stress;
  }

  /// Tries the places of the few nearest objects as starts.
  RowVector solve() const {
    constexpr Index starts = 3;
    Values left = (weights > 0).select(targets, infinity);
    RowVector best = RowVector::Constant(axes.rows(), infinity);
    double least = infinity;
    for (Index tried = 0, nearest = 0; tried < starts && left.minCoeff(&nearest) < infinity;
         ++tried) {
      left[nearest] = infinity;
      RowVector place = axes.col(nearest);
      if (const double stress = settle(place, 12); stress < least) {
        std::tie(least, best) = std::pair(stress, place);
      }
    }
    settle(best, 2000);
    return best;
  }
};

}  // namespace

struct Mds::Scorer {
  Reference reference;
  double factor;
  RowMatrix axes;  ///< Times the factor.
};

void Mds::transform(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_components());
  const Scorer& scorer = scorer_.get([&] {
    validate();
    const double factor = unit_factor(as_eigen(embedding).cwiseAbs().maxCoeff());
    return Scorer{Reference(objects), factor, as_eigen(embedding).transpose() * factor};
  });
  const auto place_of = [&](const double* cells, Index row) -> RowVector {
    const Eigen::Map<const Values> given(cells, objects.count);
    if (const double* same = std::find(cells, cells + objects.count, 0.0);
        same < cells + objects.count) {
      return scorer.axes.col(same - cells);
    }
    Placement placement{scorer.axes, given.isNaN().select(0, given),
                        (!given.isNaN()).cast<double>()};
    if (placement.weights.isZero(0)) {
      fail({"row ", row, " has no dissimilarity to any training object"});
    }
    if (sammon_floor > 0) placement.weights *= sammon_floor / placement.targets.max(sammon_floor);
    placement.weights /= placement.weights.sum();
    for (double& target : placement.targets) {
      target = scorer.factor * (ordinal ? disparity_of(*this, target) : target);
    }
    const RowVector place = placement.solve();
    if (!place.allFinite()) {
      fail({"the arithmetic overflows: row ", row, " is too far from the training objects"});
    }
    return place;
  };
  scorer.reference.for_each_block(data, true, 200, [&](Range rows, Padded<double> cells) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      const RowVector place = place_of(cells.row(row - rows.first), row) / scorer.factor;
      out.visit([&](auto target) {
        for (Index axis = 0; axis < target.cols; ++axis) {
          narrow_into(target(row, axis), place[axis]);
        }
      });
    }
  });
}

Matrix Mds::disparities() const {
  constexpr Index side = PairTiles<double>::side;
  const Index count = objects.count;
  const TrainingSet set(objects);
  if (has_pair_weights && pair_weights.empty()) {
    fail(ErrorKind::degenerate, {"the model did not keep its pair weights, as it does for up to ",
                                 TrainingSet::most_kept, " objects"});
  }
  require_memory(8.0 * count * count, "the disparities",
                 "work with kruskal_stress and point_stress");
  const GivenTable weights = GivenTable::unchecked(pair_weights, count);
  const double factor = set.table().unit_factor();
  const Pairs pairs{set.table(), factor, has_pair_weights ? &weights : nullptr,
                    has_pair_weights ? weights.unit_factor() : 1, sammon_floor * factor};
  Layout layout = Layout::Zero(n_components(), round_up(count, side));
  layout.leftCols(count) = as_eigen(embedding).transpose() * factor;

  Matrix result(count, count);
  as_eigen(result).setConstant(std::numeric_limits<double>::quiet_NaN()).diagonal().setZero();
  if (ordinal) {
    OrdinalStress stress(pairs, true, secondary_ties);
    stress.assess(layout);
    stress.for_each_pair([&](Index, OrdinalStress::Pair pair, double disparity) {
      result(pair.first, pair.second) = result(pair.second, pair.first) = disparity / factor;
    });
    return result;
  }
  // The map is at its best scale, where this is the dissimilarities' best multiple.
  const double multiple = (1 - kruskal_stress * kruskal_stress) / factor;
  pairs.for_each([&](Index i, Index j, double cell, double) {
    result(i, j) = result(j, i) = multiple * cell;
  });
  return result;
}

void Mds::validate() const {
  objects.validate();
  objects.validate_use({});
  const Index count = objects.count;
  require_intact(
      embedding.rows() == count && n_components() > 0 && std::ssize(point_stress) == count, "map");
  require_intact(pair_weights.empty() ||
                     (pair_weights.rows() == 1 && pair_weights.cols() == count * (count - 1) / 2),
                 "weights");
  require_intact(knots.size() == levels.size() && (!ordinal || !knots.empty()) &&
                     std::ranges::is_sorted(knots),
                 "knots");
}

}  // namespace covary
