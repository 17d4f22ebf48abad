#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "numeric/eigen/symmetric.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

class Lanczos {
 public:
  Lanczos(SymmetricOperator apply, Index size, Index count, const LanczosOptions& options)
      : apply_(apply),
        size_(size),
        count_(count),
        options_(options),
        capacity_(std::max<Index>(6 * count + 8 * options.block, 400)) {
    require_memory(8.0 * size * (capacity_ + 2 * count + 3 * options.block), "the Krylov basis",
                   "ask for fewer components");
    basis_.resize(std::min(capacity_ + options.block, size), size);
    projected_.resize(basis_.rows(), basis_.rows());
    Random random(0);
    pending_ = std::min(options.block, size);
    if (is_warm()) {
      basis_.topRows(pending_) = *options.guesses;
      return;
    }
    for (Index i = 0; i < pending_ * size; ++i) basis_.data()[i] = random.uniform() - 0.5;
    orthonormalize_rows(basis_.topRows(pending_));
  }

  Eigenpairs run() {
    double first_excess = 0;
    Index next_check = is_warm() ? 0 : count_ + options_.block;
    for (Index spent = 0, steps = 1;; ++steps) {
      spent += pending_;
      extend();
      const bool full = used_ + 2 * pending_ > basis_.rows() && basis_.rows() < size_;
      const bool exhausted = spent >= options_.budget && used_ >= count_;
      if (spent < next_check && !full && !exhausted && pending_ > 0) continue;

      const Index returned = options_.guesses ? std::min(options_.block, size_) : count_;
      const Index kept = full ? std::max(count_ + options_.block, used_ / 3) : returned;
      Eigenpairs ritz = leading_eigen(view(projected_.topLeftCorner(used_, used_)), kept);
      const double excess = log_excess(ritz);
      if (first_excess == 0) first_excess = excess;
      const bool given_up = hopeless(spent, excess / first_excess) ||
                            (options_.give_up && spent >= count_ + 2 * options_.block &&
                             options_.give_up(ritz.values.head(count_)));
      if (excess <= 0 || exhausted || given_up) {
        RowMatrix vectors = product(ritz.vectors.topRows(returned), basis_.topRows(used_));
        if (options_.guesses) *options_.guesses = vectors;
        vectors.conservativeResize(count_, Eigen::NoChange);
        return {ritz.values.head(count_), std::move(vectors), {excess <= 0, steps}};
      }
      if (full) restart(ritz);
      // Check after every product while that is cheap, and then less often.
      const double product_cost = product_cycles<double>(1.0 * size_ * size_);
      next_check =
          spent + std::min<Index>(spent / 4, 4 * symmetric_eigen_cycles(used_) / product_cost);
    }
  }

 private:
  bool is_warm() const { return options_.guesses && options_.guesses->rows() > 0; }

  /// Multiplies the pending block, and makes the next one from what leaves the basis.
  void extend() {
    check_cancelled();
    const Index first = used_, block = pending_;
    RowMatrix images = apply_(basis_.middleRows(first, block));
    used_ += block;
    // The images have only rounding error along the older rows, which orthonormalising removes.
    const auto recent = basis_.middleRows(recent_, used_ - recent_);
    projected_.block(first, 0, block, recent_).setZero();
    auto parts = projected_.block(first, recent_, block, recent.rows());
    parts = product(recent, images.transpose()).transpose();
    subtract_product(images, parts, recent);
    recent_ = first;

    pending_ = std::min(block, size_ - used_);
    // If the space is nearly spent, the next block is all that is left of it.
    basis_.middleRows(used_, pending_) = images.topRows(pending_);
    orthonormalize_rows(basis_.topRows(used_ + pending_), used_);
    coupling_ = product(images, basis_.middleRows(used_, pending_).transpose());
  }

  /// The log of the largest ratio of a residual to its tolerance.
  double log_excess(const Eigenpairs& ritz) const {
    // The diagonal shows a large negative value, which is not among those computed.
    const double largest = std::max(ritz.values.cwiseAbs().maxCoeff(),
                                    projected_.diagonal().head(used_).cwiseAbs().maxCoeff());
    if (largest == 0 || pending_ == 0) return 0;
    const RowMatrix residuals =
        product(ritz.vectors.topRightCorner(count_, coupling_.rows()), coupling_) / largest;
    double worst = 0;
    for (Index i = 0; i < count_; ++i) {
      const double tol =
          std::max(std::max(options_.tol * std::abs(ritz.values[i]), options_.absolute) / largest,
                   options_.floor);
      worst = std::max(worst, residuals.row(i).norm() / tol);
    }
    return std::log(worst);
  }

  /// Convergence speeds up as it goes, so allow the digits gained to grow as the square of the
  /// work.
  bool hopeless(Index spent, double share_left) const {
    const double share_spent = static_cast<double>(spent - count_) / options_.budget;
    return share_spent > 0.25 && 1 - share_left < share_spent * share_spent;
  }

  void restart(const Eigenpairs& ritz) {
    const Index kept = ritz.vectors.rows();
    basis_.topRows(kept) = product(ritz.vectors, basis_.topRows(used_));
    basis_.middleRows(kept, pending_) = basis_.middleRows(used_, pending_).eval();
    projected_.topLeftCorner(kept, kept) = ritz.values.head(kept).asDiagonal();
    used_ = kept;
    recent_ = 0;
  }

  SymmetricOperator apply_;
  Index size_;
  Index count_;
  LanczosOptions options_;
  Index capacity_;
  RowMatrix basis_;      ///< `used_` rows that were multiplied, then `pending_` that were not.
  RowMatrix projected_;  ///< The operator within the used rows: its lower triangle.
  RowMatrix coupling_;   ///< The latest images, in terms of the pending rows.
  Index used_ = 0;
  Index pending_ = 0;
  Index recent_ = 0;  ///< The first used row that is coupled to the pending ones.
};

/// A block finds at most as many copies of a value as it has vectors. So a run of that many equal
/// values, with smaller ones after it, may be missing some.
bool may_lack_copies(const RowVector& values, const LanczosOptions& options) {
  const double largest = values.cwiseAbs().maxCoeff();
  for (Index i = 0; i + options.block < values.size(); ++i) {
    const double near = 100 * std::max(options.tol * std::abs(values[i]), options.floor * largest);
    if (values[i] - values[i + options.block - 1] <= near) return true;
  }
  return false;
}

}  // namespace

Eigenpairs largest_eigen(SymmetricOperator apply, Index size, Index count,
                         const LanczosOptions& options) {
  Eigenpairs result = Lanczos(apply, size, count, options).run();
  if (!result.convergence.converged || !may_lack_copies(result.values, options)) return result;
  LanczosOptions wide = options;
  wide.block = count;
  return Lanczos(apply, size, count, wide).run();
}

}  // namespace covary
