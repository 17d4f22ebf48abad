// All the vectors live in one square matrix, and each subproblem works in its own block of the
// diagonal: fresh pages for every merge would cost as much as its arithmetic.
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/parallel.hpp"
#include "base/scratch.hpp"
#include "numeric/eigen/secular.hpp"
#include "numeric/eigen/tridiagonal.hpp"

namespace covary {
namespace {

/// Up to this size, QL iteration is faster than dividing further.
constexpr Index leaf_size = 24;

/// Is called once all the values are known, and returns the least whose vector is needed.
using LeastWanted = FunctionRef<double()>;

void rotate(double* x, double* y, Index size, double cosine, double sine) {
  for (Index i = 0; i < size; ++i) {
    const double old_x = x[i];
    x[i] = cosine * old_x - sine * y[i];
    y[i] = sine * old_x + cosine * y[i];
  }
}

/// Implicit QL iteration with Wilkinson's shift (Bowdler, Martin, Reinsch and Wilkinson 1968).
void solve_leaf(double* d, const double* off_diagonal, Eigen::Ref<RowMatrix> vectors) {
  const Index size = vectors.rows();
  constexpr double negligible = epsilon * epsilon;
  constexpr Index stride = simd::padded<double>(leaf_size);
  const Index length = simd::padded<double>(size);
  alignas(64) double rows[leaf_size][stride] = {};
  double e[leaf_size] = {};
  std::copy_n(off_diagonal + 1, size - 1, e);
  for (Index i = 0; i < size; ++i) rows[i][i] = 1;

  for (Index first = 0; first < size;) {
    Index last = first;
    while (last + 1 < size &&
           std::abs(e[last]) >
               negligible + epsilon / 2 * (std::abs(d[last]) + std::abs(d[last + 1]))) {
      ++last;
    }
    if (last == first) {
      ++first;
      continue;
    }
    const double ratio = (d[first + 1] - d[first]) / (2 * e[first]);
    double g = d[last] - d[first] +
               e[first] / (ratio + std::copysign(std::sqrt(ratio * ratio + 1), ratio));
    double sine = 1, cosine = 1, moved = 0;
    for (Index i = last - 1; i >= first; --i) {
      const double f = sine * e[i], b = cosine * e[i], radius = std::sqrt(f * f + g * g);
      e[i + 1] = radius;
      sine = radius > 0 ? f / radius : 0;
      cosine = radius > 0 ? g / radius : 1;
      g = d[i + 1] - moved;
      const double r = (d[i] - g) * sine + 2 * cosine * b;
      moved = sine * r;
      d[i + 1] = g + moved;
      g = cosine * r - b;
      rotate(rows[i], rows[i + 1], length, cosine, sine);
    }
    d[first] -= moved;
    e[first] = g;
    e[last] = 0;
  }

  for (Index i = 0; i < size; ++i) std::copy_n(rows[i], size, &vectors(i, 0));
}

/// In the basis of the halves' eigenvectors, the whole is diag(values) + z'z. Each value is
/// replaced by one of the whole, and its row of the basis by the vector.
class Merger {
 public:
  Merger(double* values, Eigen::Ref<RowMatrix> basis, Index split, double coupling)
      : split_(split),
        size_(basis.rows()),
        values_(values, size_),
        z_(size_),
        basis_(basis),
        support_(size_, Support::right) {
    const Index rest = size_ - split_;
    const double root = std::sqrt(std::abs(coupling));
    z_.head(split_) = root * basis_.col(split_ - 1).head(split_);
    z_.tail(rest) = std::copysign(root, coupling) * basis_.col(split_).tail(rest);
    std::fill_n(support_.begin(), split_, Support::left);
    deflate();
  }

  /// Computes only the vectors of values that are at least `least_wanted()`.
  void solve(LeastWanted least_wanted) {
    const RankOneUpdate update(values_(active_), z_(active_));
    for (Index root = 0; root < std::ssize(active_); ++root) {
      values_[active_[root]] = update.value(root);
    }
    const double least = least_wanted();
    std::vector<Index> roots;
    for (Index root = 0; root < std::ssize(active_); ++root) {
      if (update.value(root) >= least) roots.push_back(root);
    }
    if (!roots.empty()) combine(update, roots);
  }

 private:
  /// Which half of a basis vector is not zero.
  enum class Support { left, both, right };

  /// Sets aside the vectors that are eigenvectors already: those with a negligible z, after a
  /// rotation has put all the z of two near-equal values on one of them.
  void deflate() {
    const double z_length = z_.norm();
    const double tol = 2 * epsilon * std::max(values_.cwiseAbs().maxCoeff(), z_length * z_length) +
                       epsilon * epsilon;
    for (const Index i : rising_order(values_)) {
      if (std::abs(z_[i]) * z_length <= tol) continue;
      if (!active_.empty()) {
        const Index j = active_.back();
        const double radius = std::sqrt(z_[i] * z_[i] + z_[j] * z_[j]);
        const double cosine = z_[i] / radius, sine = z_[j] / radius, gap = values_[i] - values_[j];
        if (std::abs(gap * cosine * sine) <= tol) {
          rotate(&basis_(j, 0), &basis_(i, 0), size_, cosine, sine);
          values_[j] += sine * sine * gap;
          values_[i] -= sine * sine * gap;
          z_[i] = radius;
          if (support_[i] != support_[j]) support_[i] = Support::both;
          active_.pop_back();
        }
      }
      active_.push_back(i);
    }
  }

  /// The eigenvectors for `roots`, in two products that skip the zero halves.
  void combine(const RankOneUpdate& update, const std::vector<Index>& roots) {
    const Index active = std::ssize(active_), count = std::ssize(roots);
    std::vector<Index> grouped;
    const auto add_group = [&](Support support) {
      for (Index i = 0; i < active; ++i) {
        if (support_[active_[i]] == support) grouped.push_back(i);
      }
      return std::ssize(grouped);
    };
    const Index only_left = add_group(Support::left), any_left = add_group(Support::both);
    add_group(Support::right);

    const Index any_right = active - only_left, rest = size_ - split_;
    const Scratch<double> halves(any_left * split_ + any_right * rest);
    const MatrixView<double> left{halves.data(), any_left, split_};
    const MatrixView<double> right{halves.data() + any_left * split_, any_right, rest};
    parallel_blocks(active, 16, 0.5 * size_, [&](Range block) {
      for (Index j = block.first; j < block.end(); ++j) {
        const double* row = &basis_(active_[grouped[j]], 0);
        if (j < any_left) std::copy_n(row, split_, &left(j, 0));
        if (j >= only_left) std::copy_n(row + split_, rest, &right(j - only_left, 0));
      }
    });

    constexpr Index most_roots = 256;  // Of a task: enough to pay for packing the halves.
    const double cycles = count * (3.0 * active + product_cycles<double>(0.5 * active * size_));
    const Index tasks = round_up(ceil_div(count, most_roots), task_count(cycles, num_threads()));
    parallel_for(tasks, cycles, [&](Index task) {
      const Range part = share(count, tasks, task, tile_rows);
      const Scratch<double> cells(part.count * (active + size_));
      const MatrixView<double> mixes{cells.data(), part.count, active};
      const MatrixView<double> rows{cells.data() + part.count * active, part.count, size_};
      RowVector vector(active);
      for (Index i = 0; i < part.count; ++i) {
        update.vector(roots[part.first + i], vector);
        for (Index j = 0; j < active; ++j) mixes(i, j) = vector[grouped[j]];
      }
      multiply(mixes.block(0, 0, part.count, any_left), left, rows.block(0, 0, part.count, split_));
      multiply(mixes.block(0, only_left, part.count, any_right), right,
               rows.block(0, split_, part.count, rest));
      for (Index i = 0; i < part.count; ++i) {
        std::copy_n(&rows(i, 0), size_, &basis_(active_[roots[part.first + i]], 0));
      }
    });
  }

  Index split_;
  Index size_;
  Eigen::Map<RowVector> values_;
  RowVector z_;
  Eigen::Ref<RowMatrix> basis_;
  std::vector<Support> support_;
  std::vector<Index> active_;  ///< Not deflated, by rising value.
};

void solve(double* diagonal, const double* off_diagonal, Eigen::Ref<RowMatrix> vectors,
           LeastWanted least_wanted) {
  const Index size = vectors.rows(), split = size / 2;
  if (size <= leaf_size) {
    solve_leaf(diagonal, off_diagonal, vectors);
    least_wanted();
    return;
  }
  const double coupling = off_diagonal[split];
  diagonal[split - 1] -= std::abs(coupling);
  diagonal[split] -= std::abs(coupling);

  // Halves run side by side, unless that would leave threads idle for long.
  constexpr Index most_side_by_side = 512;
  const double cycles = size <= most_side_by_side || num_threads() == 2 ? 20.0 * size * size : 0;
  parallel_for(2, cycles, [&](Index half) {
    const Index first = half ? split : 0, count = half ? size - split : split;
    vectors.block(first, half ? 0 : split, count, size - count).setZero();
    solve(diagonal + first, off_diagonal + first, vectors.block(first, first, count, count),
          [] { return -infinity; });
  });
  Merger(diagonal, vectors, split, coupling).solve(least_wanted);
}

/// Row i becomes what was row order[i], by following the permutation's cycles.
void permute_rows(RowMatrix& rows, std::vector<Index> order) {
  for (Index start = 0; start < rows.rows(); ++start) {
    Index place = start;
    for (; order[place] != start; place = std::exchange(order[place], place)) {
      rows.row(place).swap(rows.row(order[place]));
    }
    order[place] = place;
  }
}

}  // namespace

Eigenpairs tridiagonal_eigen(RowVector diagonal, const RowVector& off_diagonal, VectorCount count) {
  const Index size = diagonal.size();
  Eigenpairs result{{}, RowMatrix(size, size)};
  std::vector<Index> order;
  solve(diagonal.data(), off_diagonal.data(), result.vectors, [&] {
    order = falling_order(diagonal);
    result.values = diagonal(order);
    order.resize(count(result.values));
    return order.empty() ? infinity : diagonal[order.back()];
  });
  if (std::ssize(order) == size) {
    permute_rows(result.vectors, std::move(order));
  } else {
    result.vectors = RowMatrix(result.vectors(order, Eigen::seqN(0, size)));
  }
  return result;
}

}  // namespace covary
