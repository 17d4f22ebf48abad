#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/parallel.hpp"
#include "numeric/eigen/secular.hpp"
#include "numeric/eigen/tridiagonal.hpp"

namespace covary {
namespace {

/// Up to this size, QL iteration is faster than dividing further.
constexpr Index leaf_size = 24;

std::vector<Index> order_of(const RowVector& values, auto before) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index i, Index j) {
    return values[i] == values[j] ? i < j : before(values[i], values[j]);
  });
  return order;
}

void rotate(double* x, double* y, Index size, double cosine, double sine) {
  for (Index i = 0; i < size; ++i) {
    const double old_x = x[i];
    x[i] = cosine * old_x - sine * y[i];
    y[i] = sine * old_x + cosine * y[i];
  }
}

/// Implicit QL iteration with Wilkinson's shift (Bowdler, Martin, Reinsch and Wilkinson 1968).
Eigenpairs solve_leaf(double* d, const double* off_diagonal, Index size, VectorCount count) {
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

  Eigenpairs result{Eigen::Map<RowVector>(d, size), {}};
  const std::vector<Index> order = order_of(result.values, std::greater());
  for (Index i = 0; i < size; ++i) result.values[i] = d[order[i]];
  result.vectors.resize(count(result.values), size);
  for (Index i = 0; i < result.vectors.rows(); ++i) {
    std::copy_n(rows[order[i]], size, &result.vectors(i, 0));
  }
  return result;
}

/// In the basis of the halves' eigenvectors, the whole is diag(values) + z'z.
class Merger {
 public:
  Merger(const Eigenpairs& left, const Eigenpairs& right, double coupling)
      : split_(left.values.size()),
        size_(split_ + right.values.size()),
        values_(size_),
        z_(size_),
        basis_(RowMatrix::Zero(size_, size_)),
        support_(size_, Support::right) {
    const Index rest = size_ - split_;
    const double root = std::sqrt(std::abs(coupling));
    values_.head(split_) = left.values;
    values_.tail(rest) = right.values;
    z_.head(split_) = root * left.vectors.col(split_ - 1);
    z_.tail(rest) = std::copysign(root, coupling) * right.vectors.col(0);
    basis_.topLeftCorner(split_, split_) = left.vectors;
    basis_.bottomRightCorner(rest, rest) = right.vectors;
    std::fill_n(support_.begin(), split_, Support::left);
    deflate();
  }

  Eigenpairs solve(VectorCount count) {
    const RankOneUpdate update(values_(active_), z_(active_));
    std::vector<Index> root_of(size_, -1);
    for (Index root = 0; root < std::ssize(active_); ++root) {
      values_[active_[root]] = update.value(root);
      root_of[active_[root]] = root;
    }
    const std::vector<Index> order = order_of(values_, std::greater());
    Eigenpairs result{values_(order), {}};
    result.vectors.resize(count(result.values), size_);

    std::vector<Index> roots, places;
    for (Index place = 0; place < result.vectors.rows(); ++place) {
      if (root_of[order[place]] < 0) {
        result.vectors.row(place) = basis_.row(order[place]);
      } else {
        roots.push_back(root_of[order[place]]);
        places.push_back(place);
      }
    }
    const RowMatrix combined = combine(update, roots);
    for (Index i = 0; i < combined.rows(); ++i) result.vectors.row(places[i]) = combined.row(i);
    return result;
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
    for (const Index i : order_of(values_, std::less())) {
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
  RowMatrix combine(const RankOneUpdate& update, const std::vector<Index>& roots) const {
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

    RowMatrix mixes(count, active), rows(active, size_), result(count, size_);
    parallel_blocks(count, 16, 3.0 * active, [&](Range block) {
      RowVector vector(active);
      for (Index i = block.first; i < block.end(); ++i) {
        update.vector(roots[i], vector);
        for (Index j = 0; j < active; ++j) mixes(i, j) = vector[grouped[j]];
      }
    });
    for (Index j = 0; j < active; ++j) rows.row(j) = basis_.row(active_[grouped[j]]);
    const Index any_right = active - only_left, rest = size_ - split_;
    multiply(view(mixes.leftCols(any_left)), view(rows.topLeftCorner(any_left, split_)),
             view(result.leftCols(split_)));
    multiply(view(mixes.rightCols(any_right)), view(rows.bottomRightCorner(any_right, rest)),
             view(result.rightCols(rest)));
    return result;
  }

  Index split_;
  Index size_;
  RowVector values_;
  RowVector z_;
  RowMatrix basis_;
  std::vector<Support> support_;
  std::vector<Index> active_;  ///< Not deflated, by rising value.
};

Eigenpairs solve(double* diagonal, const double* off_diagonal, Index size, VectorCount count) {
  if (size <= leaf_size) return solve_leaf(diagonal, off_diagonal, size, count);
  const Index split = size / 2;
  const double coupling = off_diagonal[split];
  diagonal[split - 1] -= std::abs(coupling);
  diagonal[split] -= std::abs(coupling);

  // Small halves run side by side; large ones in turn, each with all the threads.
  constexpr Index most_side_by_side = 512;
  const double cycles = size <= most_side_by_side ? 20.0 * size * size : 0;
  Eigenpairs halves[2];
  parallel_for(2, cycles, [&](Index half) {
    const Index first = half ? split : 0;
    halves[half] = solve(diagonal + first, off_diagonal + first, half ? size - split : split,
                         [](const RowVector& values) { return values.size(); });
  });
  return Merger(halves[0], halves[1], coupling).solve(count);
}

}  // namespace

Eigenpairs tridiagonal_eigen(RowVector diagonal, const RowVector& off_diagonal, VectorCount count) {
  return solve(diagonal.data(), off_diagonal.data(), diagonal.size(), count);
}

}  // namespace covary
