// A row's slack is u = 1 - y f(x). Its loss has the slope clamp(shift + bend * u, 0, cap). The
// squared hinge has no shift, a bend of 2 and no cap (Chapelle 2007). The hinge has a cap of 1, and
// is reached by stages: in each the bend rises, and the last one's slopes become the shifts. That
// is the method of multipliers (Rockafellar 1976), which needs no very sharp corner. The Hessian
// sums only the rows in the band where the loss is curved.
#include <cmath>

#include "classify/linear_svm/problem.hpp"
#include "numeric/centred.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

class Newton {
 public:
  Newton(const MarginProblem& problem, Index positive, Plane& plane, const RowMatrix* all_products)
      : problem_(problem),
        plane_(plane),
        x_(plane.coefficients),
        rows_(problem.data.rows()),
        cols_(problem.data.cols()),
        tasks_(task_count(rows_ * (4.0 + cols_), std::min<Index>(32, rows_ / 64))),
        origin_(problem.center),
        is_hinge_(!problem.options.squared_hinge),
        cap_(is_hinge_ ? 1 : infinity),
        intercept_(RowVector::Ones(cols_ + 1)),
        signed_weights_(simd::padded<double>(rows_)),
        slacks_(signed_weights_.size(), 1.0),
        moves_(signed_weights_.size()),
        shifts_(is_hinge_ ? signed_weights_.size() : 0),
        in_band_(ceil_div(rows_, lanes)) {
    for (Index i = 0; i < rows_; ++i) {
      signed_weights_[i] =
          (2 * (problem.labels[i] == positive) - 1) * weight_of(problem.weights, i);
    }
    if (is_hinge_) std::ranges::copy(plane.slopes, shifts_.begin());
    intercept_.head(cols_) = -as_eigen(problem.center);
    if (all_products) {
      products_ = *all_products;
      most_in_band_ = rows_;
      for (Index i = 0; i < rows_; ++i) in_band_[i / lanes] |= 1 << i % lanes;
    }
    if (!x_.isZero(0)) project(x_), length_ = 1;
  }

  /// Between classes that are far apart, the squared hinge stops each step at the next row. It is
  /// then eased, and brought back by stages.
  void run(double tol) {
    constexpr double narrowing = 3, easing = 5, short_step = 0.1, stage_tol = 0.02;
    Convergence& status = plane_.convergence = {false, 0};
    for (bool has_narrowed = false, may_ease = !is_hinge_;
         status.iterations < problem_.options.max_iter;) {
      const Sums sums = gather(std::exchange(has_narrowed, false));
      update_products(sums);
      const RowVector direction = newton_step(sums.gradient);
      const double fall = -slope_along(direction, sums.gradient) / 2;
      const double goal = tol * sums.objective;
      plane_.objective = sums.objective + sums.eased_off;
      report({"Newton", ++status.iterations, problem_.options.max_iter, plane_.objective});
      if (!std::isfinite(fall + plane_.objective)) fail_not_finite(problem_.data);
      const double rough = stage_tol * sums.objective;
      const double enough = std::max(goal, ease_ > 1 ? rough : std::min(rough, sums.gap / 10));
      if (sums.is_predictor || fall > enough / 2) {
        project(direction);
        x_ += (length_ = search(direction)) * direction;
        if (may_ease && length_ < short_step && sums.in_band <= cols_) ease_ *= easing * easing;
        if (length_ > 0 || sums.is_predictor) continue;
      }
      for (Index i = 0; i < std::ssize(shifts_); i += lanes) {
        const Pack raw = fma(Pack::load(&slacks_[i]), bend(), shifts_at(i));
        min(max(raw, Pack(0.0)), Pack(cap_)).store(&shifts_[i]);
      }
      if ((status.converged = ease_ == 1 && sums.gap + sums.unsettled <= goal / 2)) break;
      is_hinge_ ? plane_.smoothing /= narrowing : ease_ /= easing;
      has_narrowed = true;
      may_ease = false;
    }
    if (is_hinge_) plane_.slopes.assign(shifts_.begin(), shifts_.begin() + rows_);
  }

 private:
  struct Sums {
    RowVector gradient;  ///< Without the intercept's penalty.
    double objective = 0;
    double eased_off = 0;  ///< What the true loss adds to that.
    double gap = 0;        ///< To the hinge's dual objective, were the gradient zero.
    double unsettled = 0;  ///< What the slopes' changes in this stage may add to that.
    Index in_band = 0;
    std::vector<Index> entered = {}, left = {};
    bool is_predictor = false;
  };

  double bend() const { return is_hinge_ ? 1 / plane_.smoothing : 2 / ease_; }
  double intercept_stiffness() const {
    return problem_.options.fit_intercept ? std::pow(problem_.options.intercept_scaling, -2) : 0;
  }
  Pack shifts_at(Index row) const { return is_hinge_ ? Pack::load(&shifts_[row]) : 0.0; }
  Range part(Index task) const { return share(rows_, tasks_, task, lanes); }

  /// Sets each row's move: how far its slack falls along `direction`.
  void project(const RowVector& direction) {
    const RowMap map(origin_, direction.head(cols_), direction.tail(1));
    parallel_for(tasks_, rows_ * (2.0 + cols_), [&](Index task) {
      for_each_block(part(task), lanes_per_tile<double>(cols_), [&](Range block) {
        if (!map.apply<double>(problem_.data, block, {&moves_[block.first], 0})) {
          fail_not_finite(problem_.data);
        }
        for (Index i = block.first; i < block.end(); i += lanes) {
          const Pack sign = (Pack::load(&signed_weights_[i]) & -0.0) | 1.0;
          (Pack::load(&moves_[i]) * sign).store(&moves_[i]);
        }
      });
    });
  }

  /// Takes the last step. For a `predictor`, the rows of the band count as staying in it.
  Sums gather(bool predictor) {
    constexpr Index block_rows = 64;
    const Index stride = odd_stride<double>(cols_);
    const double bend = this->bend(), length = std::exchange(length_, 0);
    std::vector<Sums> parts(tasks_, {RowVector::Zero(stride + 1)});
    parallel_for(tasks_, rows_ * (4.0 + cols_), [&](Index task) {
      Sums own = std::move(parts[task]);
      const Scratch<double> tile(block_rows * stride);
      Pack losses = 0.0, unsettled = 0.0, gaps = 0.0, pulls = 0.0;
      for_each_block(part(task), block_rows, [&](Range block) {
        alignas(64) double amounts[block_rows];
        Index listed[block_rows], count = 0;
        for (Index i = block.first; i < block.end(); i += lanes) {
          const Pack slack = fma(Pack::load(&moves_[i]), -length, Pack::load(&slacks_[i]));
          slack.store(&slacks_[i]);
          const Pack weight = Pack::load(&signed_weights_[i]), size = abs(weight);
          const Pack shift = shifts_at(i), raw = fma(slack, bend, shift);
          Pack slope = min(max(raw, Pack(0.0)), Pack(cap_));
          const Pack loss = is_hinge_ ? max(slack, Pack(0.0)) : slope * slack * 0.5;
          losses = fma(size, loss, losses);
          if (is_hinge_) {
            gaps = fma(size, loss - slope * slack, gaps);
            unsettled = fma(size * (slope - shift), slope - shift, unsettled);
          }
          const Index live = std::min(lanes, block.end() - i);
          const auto flat = bits_at_most(slope, Pack(0.0)) | bits_at_most(Pack(cap_), slope);
          std::uint8_t& was = in_band_[i / lanes];
          const std::uint8_t is = predictor ? was : ~flat & ((1 << live) - 1);
          if (predictor)
            slope =
                select(Pack(0.0) < Pack::from([&](Index j) { return was >> j & 1; }), raw, slope);
          for (unsigned bits = is ^ was; bits; bits &= bits - 1) {
            const int lane = std::countr_zero(bits);
            (is >> lane & 1 ? own.entered : own.left).push_back(i + lane);
          }
          own.in_band += std::popcount(was = is);
          const Pack amount = slope * weight;
          pulls = pulls + amount;
          amount.store(amounts + (i - block.first));
        }
        for (Index i = 0; i < block.count; ++i) {
          listed[count] = block.first + i;
          count += (amounts[count] = amounts[i]) != 0;
        }
        if (count == 0) return;
        load_rows<double>(problem_.data, {listed, count}, {0, cols_}, origin_,
                          {tile.data(), stride});
        panel_product<double>({amounts, 1, count}, {tile.data(), stride}, cols_,
                              {own.gradient.data(), 0}, Update::add);
      });
      own.gradient[cols_] = pulls.sum();
      own.objective = losses.sum();
      own.gap = gaps.sum();
      own.unsettled = unsettled.sum() * (0.5 / bend);
      parts[task] = std::move(own);
    });

    const double intercept = intercept_.dot(x_);
    Sums all{x_,
             (x_.head(cols_).squaredNorm() + intercept_stiffness() * intercept * intercept) / 2};
    all.gradient[cols_] = 0;
    all.is_predictor = predictor;
    for (const Sums& own : parts) {
      all.gradient -= problem_.price * own.gradient.head(cols_ + 1);
      all.objective += problem_.price * own.objective;
      all.gap += problem_.price * own.gap;
      all.unsettled += problem_.price * own.unsettled;
      all.eased_off += problem_.price * own.objective * (ease_ - 1);
      all.in_band += own.in_band;
      all.entered.insert(all.entered.end(), own.entered.begin(), own.entered.end());
      all.left.insert(all.left.end(), own.left.begin(), own.left.end());
    }
    return all;
  }

  /// A few rows go straight in, as a matrix of their own would cost more than their products.
  void change_products(const std::vector<Index>& rows, double sign) {
    constexpr Index few = 32;
    const Index count = std::ssize(rows);
    if (count == 0) return;
    if (count > few) return void(products_ += sign * problem_.products(rows));
    RowMatrix cells(count, simd::padded<double>(cols_ + 1));
    load_rows<double>(problem_.data, {rows.data(), count}, {0, cols_}, origin_,
                      {cells.data(), cells.cols()});
    auto extended = cells.leftCols(cols_ + 1);
    extended.col(cols_).setOnes();
    for (Index i = 0; i < count; ++i) {
      extended.row(i) *= std::sqrt(weight_of(problem_.weights, rows[i]));
    }
    multiply(view(extended.transpose()), view(extended), view(products_),
             sign > 0 ? Update::add : Update::subtract);
  }

  /// Starts afresh when that is cheaper, or before subtracting costs digits.
  void update_products(const Sums& sums) {
    const Index changes = std::ssize(sums.entered) + std::ssize(sums.left);
    if (products_.size() > 0 && changes < sums.in_band && most_in_band_ < 16 * sums.in_band) {
      change_products(sums.entered, 1);
      change_products(sums.left, -1);
      most_in_band_ = std::max(most_in_band_, sums.in_band);
      return;
    }
    std::vector<Index> band;
    band.reserve(most_in_band_ = sums.in_band);
    for (Index i = 0; i < rows_; i += lanes) {
      for (unsigned bits = in_band_[i / lanes]; bits; bits &= bits - 1) {
        band.push_back(i + std::countr_zero(bits));
      }
    }
    products_ = problem_.products(band);
  }

  /// The intercept's penalty is added by Sherman and Morrison, since far from the origin it would
  /// swamp the rest.
  RowVector newton_step(const RowVector& gradient) const {
    const double scale = problem_.price * bend();
    const Index size = cols_ + problem_.options.fit_intercept;
    RowVector diagonal = (scale * products_.diagonal().transpose()).cwiseMax(0.0);
    diagonal.head(cols_).array() += 1;
    diagonal[cols_] = std::max(diagonal[cols_], 1e-6 * scale);
    const RowVector factors = diagonal.head(size).cwiseSqrt().cwiseInverse();
    std::optional<Cholesky> cholesky;
    for (double ridge = 1e-13; !cholesky; ridge *= 100) {
      if (ridge > 1e6) fail_not_finite(problem_.data);
      Matrix hessian(size, size);
      for (Index i = 0; i < size; ++i) {
        as_eigen(hessian).row(i) =
            scale * factors[i] * products_.row(i).head(size).cwiseProduct(factors);
        hessian(i, i) = 1 + ridge;
      }
      cholesky = Cholesky::of(std::move(hessian), 0);
    }
    RowMatrix solved(2, size);
    solved << -gradient.head(size).cwiseProduct(factors),
        intercept_.head(size).cwiseProduct(factors);
    cholesky->solve(solved);
    cholesky->solve_transposed(solved);
    solved *= factors.asDiagonal();
    RowVector step = RowVector::Zero(cols_ + 1);
    step.head(size) = solved.row(0);
    if (const double stiffness = intercept_stiffness(); stiffness > 0) {
      step -= intercept_.dot(x_ + step) / (1 / stiffness + intercept_.dot(solved.row(1))) *
              solved.row(1);
    }
    return step;
  }

  double slope_along(const RowVector& direction, const RowVector& gradient) const {
    return gradient.dot(direction) +
           intercept_stiffness() * intercept_.dot(x_) * intercept_.dot(direction);
  }

  /// The slope is piecewise linear in the length, so Newton's steps within a bracket find its zero.
  double search(const RowVector& direction) const {
    constexpr int most_steps = 50;
    RowVector penalised = x_;
    penalised[cols_] = 0;
    const double first_slope = slope_along(direction, penalised), bend = this->bend();
    const double first_bend = direction.head(cols_).squaredNorm() +
                              intercept_stiffness() * std::pow(intercept_.dot(direction), 2);
    double low = 0, high = infinity, length = 1;
    for (int step = 0; step < most_steps; ++step) {
      RowMatrix sums(tasks_, 2);
      parallel_for(tasks_, 1.0 * rows_, [&](Index task) {
        Pack slopes = 0.0, bends = 0.0;
        const Range own = part(task);
        for (Index i = own.first; i < own.end(); i += lanes) {
          const Pack move = Pack::load(&moves_[i]);
          const Pack raw = fma(fma(move, -length, Pack::load(&slacks_[i])), bend, shifts_at(i));
          const Pack pull = move * abs(Pack::load(&signed_weights_[i]));
          const Pack slope = min(max(raw, Pack(0.0)), Pack(cap_));
          slopes = fma(pull, slope, slopes);
          bends = fma(select(Pack(0.0) < min(raw, cap_ - raw), pull, 0.0), move, bends);
        }
        sums.row(task) << slopes.sum(), bends.sum();
      });
      const double slope = first_slope + length * first_bend - problem_.price * sums.col(0).sum();
      const double next = length - slope / (first_bend + problem_.price * bend * sums.col(1).sum());
      (slope > 0 ? high : low) = length;
      if (slope == 0) return length;
      if (std::abs(next - length) < 1e-2 * length) return std::clamp(next, low, high);
      length = next > low && next < high ? next : std::isinf(high) ? 2 * length : (low + high) / 2;
    }
    return low;
  }

  const MarginProblem& problem_;
  Plane& plane_;
  RowVector& x_;
  Index rows_;
  Index cols_;
  Index tasks_;
  Origin origin_;
  bool is_hinge_;
  double cap_;
  RowVector intercept_;  ///< Times a function, its value at the origin.
  detail::AlignedVector<double> signed_weights_, slacks_, moves_, shifts_;
  double ease_ = 1;                    ///< Divides the bend.
  double length_ = 0;                  ///< Of the step that the slacks have yet to take.
  std::vector<std::uint8_t> in_band_;  ///< A bit for each lane of each pack.
  RowMatrix products_;
  Index most_in_band_ = 0;
};

}  // namespace

RowMatrix MarginProblem::products(const std::vector<Index>& rows) const {
  const Index cols = data.cols();
  if (rows.empty()) return RowMatrix::Zero(cols + 1, cols + 1);
  const Origin origin(center);
  const CrossProducts found =
      cross_products({data, origin, weights, {}, false, RowSet(rows.data(), std::ssize(rows))},
                     Precision::float64);
  RowMatrix result(cols + 1, cols + 1);
  result << as_eigen(found.products), found.sums.transpose(), found.sums, found.weights;
  return result;
}

void fit_plane(const MarginProblem& problem, Index positive, double tol, Plane& plane,
               const RowMatrix* all_products) {
  Newton(problem, positive, plane, all_products).run(tol);
}

}  // namespace covary
