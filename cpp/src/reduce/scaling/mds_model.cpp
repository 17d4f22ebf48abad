#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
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
class Placement {
 public:
  explicit Placement(const RowMatrix& axes)
      : axes_(axes),
        stride_(simd::padded<double>(std::max(axes.rows(), axes.cols()))),
        memory_(6 * stride_) {}

  Eigen::Map<Values> targets() const { return part(0, axes_.cols()); }
  Eigen::Map<Values> weights() const { return part(1, axes_.cols()); }  ///< They sum to 1.

  /// Tries the places of the few nearest objects as starts.
  Eigen::Map<Values> solve() const {
    constexpr Index starts = 3;
    auto left = part(2, axes_.cols()), place = part(3, axes_.rows()), best = part(4, axes_.rows());
    left = (weights() > 0).select(targets(), infinity);
    best.setConstant(infinity);
    double least = infinity;
    for (Index tried = 0, nearest = 0; tried < starts && left.minCoeff(&nearest) < infinity;
         ++tried) {
      left[nearest] = infinity;
      place = axes_.col(nearest).transpose();
      if (const double stress = settle(place, 12); stress < least) least = stress, best = place;
    }
    settle(best, 2000);
    return best;
  }

 private:
  Eigen::Map<Values> part(Index index, Index size) const {
    return {&memory_[index * stride_], size};
  }

  /// Takes Guttman's steps until they are negligible. Returns the stress before the last.
  double settle(Eigen::Map<Values> place, int most_steps) const {
    auto distances = part(5, axes_.cols());
    double stress = 0;
    for (int step = 0; step < most_steps; ++step) {
      distances.setConstant(1e-300);
      for (Index axis = 0; axis < axes_.rows(); ++axis) {
        distances += (axes_.row(axis).array() - place[axis]).square();
      }
      distances = distances.sqrt();
      stress = (weights() * (distances - targets()).square()).sum();
      auto& ratios = distances = weights() * (1 - targets() / distances);
      double moved = 0;
      for (Index axis = 0; axis < axes_.rows(); ++axis) {
        const double move = (ratios * (axes_.row(axis).array() - place[axis])).sum();
        place[axis] += move;
        moved += std::abs(move);
      }
      if (!(moved > 1e-10)) break;
    }
    return stress;
  }

  const RowMatrix& axes_;
  Index stride_;
  Scratch<double> memory_;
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
  const auto write = [&](Index row, const auto& place) {
    if (!place.allFinite()) {
      fail({"the arithmetic overflows: row ", row, " is too far from the training objects"});
    }
    out.visit([&](auto target) {
      for (Index axis = 0; axis < target.cols; ++axis)
        narrow_into(target(row, axis), place[axis] / scorer.factor);
    });
  };
  scorer.reference.for_each_block(data, true, 200, [&](Range rows, Padded<double> cells) {
    const Placement placement(scorer.axes);
    auto targets = placement.targets(), weights = placement.weights();
    for (Index row = rows.first; row < rows.end(); ++row) {
      const Eigen::Map<const Values> given(cells.row(row - rows.first), objects.count);
      if (const Index same =
              std::find(given.data(), given.data() + given.size(), 0.0) - given.data();
          same < objects.count) {
        write(row, scorer.axes.col(same));
        continue;
      }
      targets = given.isNaN().select(0, given);
      weights = (!given.isNaN()).cast<double>();
      if (weights.isZero(0)) fail({"row ", row, " has no dissimilarity to any training object"});
      if (sammon_floor > 0) weights *= sammon_floor / targets.max(sammon_floor);
      weights /= weights.sum();
      for (double& target : targets) {
        target = scorer.factor * (ordinal ? disparity_of(*this, target) : target);
      }
      write(row, placement.solve());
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
