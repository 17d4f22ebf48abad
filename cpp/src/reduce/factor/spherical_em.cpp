// EM for probabilistic PCA, in which only the factors are latent: a missing cell just drops out of
// its column's regression. Plain EM crawls when the noise is small, so each step also refits the
// factors' own mean and covariance and absorbs them (Liu, Rubin and Wu 1998), and every two steps
// are extrapolated (SQUAREM; Varadhan and Roland 2008).
#include "reduce/factor/spherical_em.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/moments.hpp"
#include "numeric/sampling.hpp"
#include "reduce/factor/posterior.hpp"

namespace covary {
namespace {

/// One sweep of Jacobi's rotations, toward orthogonal rows, on the pairs whose squared lengths
/// differ by at least `least_ratio`. Short rows keep their digits. Returns whether any pair turned.
bool turn_apart(Eigen::Ref<RowMatrix> rows, double least_ratio) {
  bool turned = false;
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = i + 1; j < rows.rows(); ++j) {
      const double a = rows.row(i).squaredNorm(), b = rows.row(j).squaredNorm();
      if (std::max(a, b) < least_ratio * std::min(a, b)) continue;
      const double overlap = rows.row(i).dot(rows.row(j));
      if (!(std::abs(overlap) > 1e-14 * std::sqrt(a) * std::sqrt(b))) continue;
      const double angle = std::atan(2 * overlap / (a - b)) / 2;
      const RowVector first = rows.row(i);
      rows.row(i) = std::cos(angle) * first + std::sin(angle) * rows.row(j);
      rows.row(j) = std::cos(angle) * rows.row(j) - std::sin(angle) * first;
      turned = true;
    }
  }
  return turned;
}

/// Weighted sums over rows, with z the factors and a last one that is always 1.
struct Sums {
  /// Packed E z z', over the rows that have each column, and last over all rows.
  RowMatrix moments;
  RowMatrix products;  ///< E z y.
  double log_likelihood = 0;
  double residual = 0;  ///< The expected squares of the noise.

  void add(const Posterior& posterior, const DataView& data, Weights weights, Range rows) {
    const Index factors = posterior.factors(), cols = posterior.cols();
    const Inference found(posterior, data, rows, Inference::Scope::covariances);
    const auto lanes = [&](double* cells) {
      return Eigen::Map<RowVector>(cells, found.width).array();
    };
    alignas(64) double cells[Inference::most_rows] = {};
    for (Index i = 0; i < rows.count; ++i) cells[i] = weight_of(weights, rows.first + i);
    const auto weight = lanes(cells);

    log_likelihood += (weight * lanes(found.log_likelihood)).sum();
    for (Index i = 0; i < factors; ++i) {
      lanes(found.residual) += 1 - lanes(found.moments.row(packed(i, i)));
      for (Index j = 0; j <= i; ++j) {
        auto moment = lanes(found.moments.row(packed(i, j)));
        moment = weight * (moment + lanes(found.means.row(i)) * lanes(found.means.row(j)));
      }
    }
    residual += (weight * lanes(found.residual)).sum();
    for (Index i = 0; i < factors; ++i) lanes(found.means.row(i)) *= weight;
    lanes(found.means.row(factors)) = weight;
    lanes(found.mask.row(cols)) = 1;
    multiply(found.moments.view(moments.rows(), rows.count),
             found.mask.view(cols + 1, rows.count).transposed(), view(moments.leftCols(cols + 1)),
             Update::add);
    multiply(found.means.view(factors + 1, rows.count),
             found.cells.view(cols, rows.count).transposed(), view(products.leftCols(cols)),
             Update::add);
  }
};

class Em {
 public:
  /// The loadings, then the mean less the columns' own, both over `unit_`; then the log of the
  /// noise variance over the unit's square.
  using State = RowVector;

  Em(const DataView& data, Weights weights, Index factors)
      : data_(data),
        weights_(weights),
        factors_(factors),
        columns_(observed_moments(data, weights)),
        least_noise_(least_noise(columns_.variances)),
        unit_(std::sqrt(columns_.variances.mean())) {}

  double n_samples() const { return columns_.n_samples; }

  /// PCA of a sample, with its gaps filled by the means.
  State start() const {
    const Sample sample = representative_rows(data_.rows(), weights_, 2000 + 10 * factors_);
    Matrix cells = gather_rows(data_, sample.rows);
    auto rows = as_eigen(cells);
    for (auto row : rows.rowwise()) {
      row = row.array().isNaN().select(0, (row - columns_.means) / unit_);
    }
    const Pca pca = fit_pca(cells, {.n_components = factors_}, sample.weights);
    const double to_n = (pca.n_samples - 1) / pca.n_samples;
    State state = State::Zero((factors_ + 1) * data_.cols() + 1);
    table(state).topRows(factors_) = to_n * as_eigen(pca.loadings()).transpose();
    state.tail(1)[0] =
        std::log(std::max(to_n * to_n * pca.noise_variance, 1e-6 * least_variance()));
    return state;
  }

  /// Replaces `state` with the next, and returns the mean log-likelihood of the one it was.
  double step(State& state) const {
    const Index cols = data_.cols();
    const double noise = noise_variance(state), deviation = std::sqrt(noise) / unit_;
    const Vector center = mean(state);
    Sums sums = expect(Posterior(center, table(state).topRows(factors_) * unit_,
                                 RowVector::Constant(cols, noise)));
    const RowVector totals = sums.moments.col(cols) / columns_.total_weight;
    for (Index col = 0; col < cols; col += simd::lanes<double>) {
      LaneCholesky({&sums.moments(0, col), sums.moments.cols()}, factors_ + 1, [&](Index) {
        return epsilon * epsilon * columns_.total_weight;
      }).solve({&sums.products(0, col), sums.products.cols()});
    }
    const RowMatrix fitted = deviation * sums.products.leftCols(cols);

    const RowVector shift = totals.segment(packed(factors_), factors_);
    Matrix spread(factors_, factors_);
    for (Index i = 0; i < factors_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        spread(i, j) = spread(j, i) = totals[packed(i, j)] - shift[i] * shift[j];
      }
    }
    const auto root = Cholesky::of(std::move(spread), 0);
    const auto loadings = fitted.topRows(factors_);
    table(state).topRows(factors_) = root ? product(root->upper(), loadings) : loadings;
    // A weak factor that took on some of a far stronger one would be lost to rounding beside it.
    turn_apart(table(state).topRows(factors_), 1e4);
    table(state).row(factors_) = (as_eigen(center) - columns_.means) / unit_ +
                                 fitted.row(factors_) + product(shift, loadings);
    const double shrink = std::max(sums.residual / columns_.weights.sum(), epsilon);
    state.tail(1)[0] = std::log(std::max(noise * shrink, least_noise_) / unit_ / unit_);
    return sums.log_likelihood / columns_.total_weight;
  }

  SphericalFit finish(State state) const {
    RowMatrix loadings = table(state).topRows(factors_);
    constexpr int most_sweeps = 40;
    for (int sweep = 0; sweep < most_sweeps && turn_apart(loadings, 1); ++sweep) check_cancelled();
    loadings =
        loadings(falling_order(loadings.rowwise().squaredNorm()), Eigen::seqN(0, data_.cols()))
            .eval();
    const double noise = noise_variance(state);
    return {mean(state), unit_ * loadings, noise, noise < 1.001 * least_noise_, n_samples(), {},
            {}};
  }

 private:
  Eigen::Map<RowMatrix> table(State& state) const {
    return {state.data(), factors_ + 1, data_.cols()};
  }
  Vector mean(State& state) const {
    return to_vector(columns_.means + unit_ * table(state).row(factors_));
  }
  double noise_variance(const State& state) const {
    return std::max(std::exp(std::min(state.tail(1)[0], 1.0)) * unit_ * unit_, least_noise_);
  }
  double least_variance() const { return least_noise_ / least_noise_share / unit_ / unit_; }

  Sums expect(const Posterior& posterior) const {
    const Index rows = data_.rows(), height = packed(factors_ + 1);
    const Index width = simd::padded<double>(data_.cols() + 1);
    const double cycles = 2 * rows * posterior.cycles(false);
    const Index chunks = task_count(cycles, std::clamp<Index>(rows / (16 * height), 2, 32));
    require_memory(8.0 * (chunks + 1) * height * width, "EM", "use fewer components");
    std::vector<Sums> parts(chunks);
    parallel_for(chunks, cycles, [&](Index chunk) {
      parts[chunk] = {RowMatrix::Zero(height, width), RowMatrix::Zero(factors_ + 1, width)};
      for_each_block(share(rows, chunks, chunk, simd::lanes<double>), Inference::most_rows,
                     [&](Range block) { parts[chunk].add(posterior, data_, weights_, block); });
    });
    for (Index chunk = 1; chunk < chunks; ++chunk) {
      parts[0].moments += parts[chunk].moments;
      parts[0].products += parts[chunk].products;
      parts[0].log_likelihood += parts[chunk].log_likelihood;
      parts[0].residual += parts[chunk].residual;
    }
    return std::move(parts[0]);
  }

  const DataView& data_;
  Weights weights_;
  Index factors_;
  ObservedMoments columns_;
  double least_noise_;
  double unit_;
};

}  // namespace

double least_noise(const RowVector& variances) {
  const double least = (variances.array() > 0).select(variances, infinity).minCoeff();
  if (least == infinity) fail(ErrorKind::degenerate, {"every column is constant"});
  return least_noise_share * least;
}

SphericalFit fit_spherical_em(const DataView& data, Weights weights, Index factors,
                              const ProbabilisticPcaOptions& options) {
  const Em em(data, weights, factors);
  Em::State state = em.start(), scored;
  Vector trace;
  Convergence convergence{false, 0};
  // Steps from `from`, unless its likelihood is below `least`.
  const auto advance = [&](const Em::State& from, double least = -infinity) {
    if (convergence.iterations == options.max_iter) return false;
    Em::State next = from;
    const double value = em.step(next);
    report({"EM", ++convergence.iterations, options.max_iter, value});
    if (!(value >= least)) return false;
    trace.push_back(value);
    scored = from;
    state = std::move(next);
    return true;
  };

  double reach = 4;  // The longest extrapolation, in steps. It grows while it pays.
  for (double before = -infinity; advance(state);) {
    convergence.converged = trace.back() - before < options.tol;
    before = trace.back();
    const Em::State first = scored;
    if (convergence.converged || !advance(state)) break;
    const Em::State move = scored - first, bend = state - scored - move;
    const double length = std::clamp(move.norm() / (bend.norm() + epsilon), 1.0, reach);
    const bool gained = advance(first + 2 * length * move + length * length * bend, trace.back());
    reach = !gained ? std::max(2.0, length / 4) : length == reach ? 4 * reach : reach;
  }
  SphericalFit fit = em.finish(scored);
  fit.log_likelihoods = to_vector(as_eigen(trace) * em.n_samples());
  fit.convergence = convergence;
  return fit;
}

}  // namespace covary
