#include "covary/mds.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "numeric/distributions.hpp"
#include "numeric/graph/graph.hpp"
#include "reduce/scaling/classical.hpp"
#include "reduce/scaling/metric_stress.hpp"
#include "reduce/scaling/ordinal_stress.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;

/// The search runs in float32 once that pays. The result is judged in double.
Precision precision_for(Index objects, const MdsOptions& options) {
  return objects > 100 && options.eps >= 1e-8 ? Precision::float32 : Precision::float64;
}

void check_connected(const Pairs& pairs) {
  DisjointSets partition(pairs.size());
  bool has_length = false;
  pairs.for_each([&](Index i, Index j, double cell, double) {
    if (partition.pieces() > 1) partition.join(i, j);
    has_length |= cell > 0;
  });
  for (Index object = 1; partition.pieces() > 1; ++object) {
    if (partition.find(object) == 0) continue;
    fail(ErrorKind::degenerate,
         {"no chain of pairs that are present and have weight leads from object 0 to object ",
          object, ", so the map is not determined"});
  }
  if (!has_length) fail(ErrorKind::degenerate, {"every dissimilarity is 0"});
}

/// One set of dissimilarities, to be mapped from any number of starts.
template <class T>
class Problem {
 public:
  Problem(const DataView& data, const MdsOptions& options)
      : options_(options),
        set_(data, options.metric, true),
        pairs_(checked_pairs()),
        tiles_(pairs_.table, pairs_.factor,
               "use ClassicalMDS with n_landmarks, or fit a sample and transform the rest") {
    if (options.pair_weights) {
      weights_ = GivenTable::among(*options.pair_weights, false, "weight");
      if (weights_->rows() != set_.size()) {
        fail({"pair_weights is for ", weights_->rows(), " objects, but there are ", set_.size()});
      }
      pairs_.given_weights = &*weights_;
      pairs_.weight_factor = weights_->unit_factor();
    }
    const bool weighted = survey() || weights_ || options.sammon;
    if (weighted || typical_ == 0) check_connected(pairs_);
    if (options.ordinal) {
      stress_ = &ordinal_.emplace(pairs_, weighted, options.secondary_ties);
    } else {
      stress_ = &metric_.emplace(pairs_, tiles_, weighted);
    }
  }

  Layout classical(Index dimensions) const {
    return padded(InnerProducts<T>(tiles_).axes(dimensions, 1e-3).coordinates);
  }

  Layout random(Index dimensions, Index index) const {
    RowMatrix cells(dimensions, set_.size());
    Random random = Random::stream(options_.seed, index);
    fill_normal(random, {cells.data(), static_cast<std::size_t>(cells.size())});
    return padded(cells * (typical_ / std::sqrt(2.0 * dimensions)));
  }

  /// Objects that start at one point, or on an empty axis, could never part. So unless the start is
  /// perfect, it is shaken a little, in the same way for every seed.
  Stress::Run improve(Layout start, bool shakes) {
    if (shakes &&
        stress_->evaluate(Eigen::Map<RowVector>(start.data(), start.size())).value > 1e-11) {
      Random random(0);
      for (auto axis : start.rowwise()) {
        for (Index i = 0; i < set_.size(); ++i) {
          axis[i] += 1e-4 * typical_ * (random.uniform() - 0.5);
        }
      }
    }
    return stress_->improve(std::move(start), options_.max_iter, options_.eps);
  }

  /// A large map with much stress has many local minima, so it is also reached from a roomier one.
  Stress::Run classical_run(Index dimensions) {
    constexpr Index least_objects = 1000, spare_axes = 4;
    constexpr double least_stress = 0.1;
    const bool may_flatten =
        metric_ && set_.size() >= least_objects && 2 * dimensions < set_.size();
    const Layout roomy = classical(dimensions + (may_flatten ? spare_axes : 0));
    Stress::Run run = improve(roomy.topRows(dimensions), true);
    if (!may_flatten || run.history.back() < least_stress) return run;
    Stress::Run other = improve(stress_->flatten(roomy, dimensions), true);
    return other.history.back() < run.history.back() ? other : run;
  }

  Stress::Run first_run(Index dimensions) {
    const Matrix& start = options_.start;
    if (start.empty() && options_.random_start) return improve(random(dimensions, 0), false);
    if (start.empty()) return classical_run(dimensions);
    if (start.rows() != set_.size() || start.cols() != dimensions) {
      fail({"init must be ", set_.size(), " x ", dimensions, ", but is ", start.rows(), " x ",
            start.cols()});
    }
    check_finite(start, "init");
    RowMatrix cells = (as_eigen(start).rowwise() - as_eigen(start).row(0)).transpose();
    if (cells.isZero(0) || !cells.allFinite()) {
      fail({"the points of init are all equal, or overflow"});
    }
    cells *= unit_factor(cells.cwiseAbs().maxCoeff());
    Layout layout = padded(cells);
    layout *= assess(layout).scale;
    return improve(std::move(layout), false);
  }

  /// The best of `run` and the random starts.
  Stress::Run with_restarts(Stress::Run run) {
    for (Index index = 1; index < options_.n_init; ++index) {
      Stress::Run other = improve(random(run.layout.rows(), index), false);
      if (other.history.back() < run.history.back()) run = std::move(other);
    }
    return run;
  }

  Assessment assess(const Layout& layout) {
    return ordinal_ ? ordinal_->assess(layout) : assess_metric(pairs_, layout);
  }

  Matrix embedding(const Layout& layout, double scale) const {
    Matrix points = to_matrix(layout.leftCols(set_.size()).transpose() * (scale / pairs_.factor));
    orient(points, true);
    return points;
  }

  Mds finish(Stress::Run run) {
    const Assessment found = assess(run.layout);
    Mds model;
    model.embedding = embedding(run.layout, found.scale);
    model.kruskal_stress = found.kruskal;
    model.raw_stress =
        found.raw / pairs_.factor / pairs_.weight_factor / (options_.sammon ? 1 : pairs_.factor);
    if (!std::isfinite(model.raw_stress)) {
      fail({"the arithmetic overflows: the stress is too large; rescale the data"});
    }
    model.point_stress = to_vector(found.point_shares);
    model.stress_history = std::move(run.history);
    // The last step includes the move to the best scale, which an unfinished search has not made.
    model.stress_history.back() = std::min(model.stress_history.back(), found.kruskal);
    model.convergence = run.convergence;
    model.ordinal = options_.ordinal;
    model.secondary_ties = options_.secondary_ties;
    model.sammon_floor = pairs_.sammon_floor / pairs_.factor;
    model.has_pair_weights = weights_.has_value();
    if (weights_ && set_.size() <= TrainingSet::most_kept) {
      model.pair_weights = condensed(*weights_);
    }
    if (ordinal_) add_knots(model, found.scale / pairs_.factor);
    model.objects = set_.release();
    return model;
  }

 private:
  Pairs checked_pairs() const {
    check_map_size(set_.size(), options_.n_components);
    check_at_least("n_init", options_.n_init, 1);
    check_at_least("max_iter", options_.max_iter, 1);
    check_at_least("eps", options_.eps, 0);
    return {set_.table(), set_.table().unit_factor()};
  }

  Layout padded(const RowMatrix& cells) const {
    Layout layout = Layout::Zero(cells.rows(), tiles_.padded());
    layout.leftCols(cells.cols()) = cells;
    return layout;
  }

  /// Finds a typical dissimilarity, and the least. Pairs that are missing or have no weight get the
  /// typical one, for the classical start. Returns whether there were any.
  bool survey() {
    using Cells = Eigen::Map<Eigen::Array<T, side * side, 1>>;
    const auto for_each_tile = [&](auto visit) {
      tiles_.for_each_tile(tiles_.all_strips(), [&](Range rows, Range cols, T* tile) {
        visit(rows, cols, Cells(tile));
      });
    };
    double squares = 0, gaps = 0, least = infinity;
    for_each_tile([&](Range rows, Range cols, Cells cells) {
      const double copies = rows.first == cols.first ? 1 : 2;
      if (weights_) drop_weightless(rows, cols, cells.data());
      double sum = cells.square().sum();
      if (std::isnan(sum)) {
        gaps += copies * cells.isNaN().count();
        sum = cells.isNaN().select(0, cells.square()).sum();
      }
      squares += copies * sum;
      if (options_.sammon) {
        least = std::min<double>(
            least, (cells > 0).select(cells, std::numeric_limits<T>::infinity()).minCoeff());
      }
    });
    if (!(squares < 1e30)) {
      fail({"the arithmetic overflows: the dissimilarities span too many powers of ten"});
    }
    typical_ = std::sqrt(squares / std::max(1.0, set_.size() * (set_.size() - 1.0) - gaps));
    if (options_.sammon && typical_ > 0) {
      pairs_.sammon_floor = std::max(least * (1 - 1e-6), 1e-9 * typical_);
    }
    if (gaps > 0) {
      for_each_tile([&](Range, Range, Cells cells) {
        cells = cells.isNaN().select(static_cast<T>(typical_), cells);
      });
    }
    return gaps > 0;
  }

  void drop_weightless(Range rows, Range cols, T* tile) const {
    alignas(64) double weights[side * side];
    weights_->fill(rows, cols, {weights, side});
    for (Index i = 0; i < rows.count; ++i) {
      for (Index j = 0; j < cols.count; ++j) {
        if (weights[i * side + j] == 0 && rows.first + i != cols.first + j) {
          tile[i * side + j] = std::numeric_limits<T>::quiet_NaN();
        }
      }
    }
  }

  /// Samples the monotone regression evenly over the pairs. Samples that tie are averaged.
  void add_knots(Mds& model, double unit) const {
    constexpr Index most_knots = 512;
    const Index last = ordinal_->size() - 1, step = last / most_knots + 1;
    double copies = 0;
    ordinal_->for_each_pair([&](Index place, OrdinalStress::Pair pair, double disparity) {
      if (place % step != 0 && place != last) return;
      const double knot = pairs_.table.at(pair.first, pair.second);
      if (model.knots.empty() || knot > model.knots.back()) {
        model.knots.push_back(knot);
        model.levels.push_back(copies = 0);
      }
      model.levels.back() += (disparity * unit - model.levels.back()) / ++copies;
    });
  }

  const MdsOptions& options_;
  TrainingSet set_;
  Pairs pairs_;
  PairTiles<T> tiles_;
  std::optional<GivenTable> weights_;
  double typical_ = 0;
  std::optional<MetricStress<T>> metric_;
  std::optional<OrdinalStress> ordinal_;
  Stress* stress_;
};

Index objects_in(const DataView& data) {
  return data.rows() > 1 ? data.rows() : std::llround(std::sqrt(2.0 * data.cols()) + 0.5);
}

}  // namespace

Mds fit_mds(const DataView& data, const MdsOptions& options) {
  constexpr double least_float32_stress = 1e-4;
  const auto solve = [&](const MdsOptions& settings, Precision precision) {
    return with_precision(precision, [&]<class T>() {
      Problem<T> problem(data, settings);
      return problem.finish(problem.with_restarts(problem.first_run(settings.n_components)));
    });
  };
  const Precision precision = precision_for(objects_in(data), options);
  Mds model = solve(options, precision);
  if (precision == Precision::float64 || options.ordinal ||
      model.kruskal_stress > least_float32_stress)
    return model;
  // A map that is nearly perfect has digits that float32 cannot see.
  MdsOptions polish = options;
  polish.start = std::move(model.embedding);
  polish.n_init = 1;
  return solve(polish, Precision::float64);
}

StressCurve stress_curve(const DataView& data, const MdsOptions& options) {
  return with_precision(precision_for(objects_in(data), options), [&]<class T>() {
    Problem<T> problem(data, options);
    const Layout classical = problem.classical(options.n_components);
    StressCurve curve;
    Layout before(0, classical.cols());
    for (Index count = 1; count <= options.n_components; ++count) {
      Layout start(count, classical.cols());
      start.topRows(count - 1) = before;
      start.row(count - 1) = classical.row(count - 1);
      Stress::Run run = problem.with_restarts(problem.improve(start, true));
      Assessment found = problem.assess(run.layout);
      if (count > 1 &&
          found.kruskal > curve.stress.back()) {  // The map before is one of these too.
        start.row(count - 1).setZero();
        found = problem.assess(run.layout = start);
      }
      curve.stress.push_back(count > 1 ? std::min(found.kruskal, curve.stress.back())
                                       : found.kruskal);
      curve.embeddings.push_back(problem.embedding(run.layout, found.scale));
      curve.converged &= run.convergence.converged;
      before = run.layout * found.scale;
    }
    return curve;
  });
}

}  // namespace covary
