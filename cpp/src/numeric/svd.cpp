#include "numeric/svd.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace covary {
namespace {

/// The eigenvalues of the smaller cross-products that are the data's rather than rounding's.
Index resolved(const RowVector& values, Precision precision) {
  return (values.array() >= least_ratio(precision) * values[0]).count();
}

Index count_of(const Wanted& wanted, const RowVector& values) {
  return wanted.rule ? (*wanted.rule)(values.cwiseMax(0)) : wanted.count;
}

Spectrum truncate(Eigenpairs pairs, Index count, double total) {
  Spectrum result{pairs.values.head(count).cwiseMax(0), std::move(pairs.vectors)};
  const bool complete = pairs.values.size() == result.vectors.cols();
  result.remainder = std::max(0.0, complete ? pairs.values.tail(pairs.values.size() - count).sum()
                                            : total - result.squares.sum());
  result.vectors.conservativeResize(count, Eigen::NoChange);
  return result;
}

/// Whether the last component, and what is left after it, are both well above rounding.
bool is_accurate(const Eigenpairs& pairs, Index count, Index size, double total,
                 Precision precision) {
  const double remainder = total - pairs.values.head(count).sum();
  return resolved(pairs.values, precision) >= count &&
         (count == size || remainder >= least_ratio(precision) * pairs.values[0]);
}

/// Makes a full set of eigenpairs of B'B as accurate as B's SVD. The trailing vectors that were
/// lost in rounding still span nearly the right space, and B times them is small, so their
/// cross-products, taken afresh from the data, have errors as small. Each round gains 6 digits.
void refine(const Centred& b, Eigenpairs& pairs) {
  const Index size = pairs.values.size();
  const double zero = rounding_level(size) * pairs.values[0];
  const Index sound = resolved(pairs.values, Precision::float64);
  for (Index done = 0; done < size && pairs.values[done] > zero;) {
    done += resolved(pairs.values.tail(size - done), Precision::float64);
    if (done == size) break;
    auto head = pairs.vectors.topRows(done);
    auto tail = pairs.vectors.bottomRows(size - done);
    const RowMatrix images = apply_cross_products(b, tail, Precision::float64);
    const RowMatrix coupling = product(images, head.transpose());
    // To first order, the angle by which each trailing vector leans toward each leading one.
    const RowMatrix angles = coupling * pairs.values.head(done).cwiseInverse().asDiagonal();
    RowMatrix inner = product(images, tail.transpose());
    subtract_product(inner, angles, coupling.transpose());
    RowMatrix upright = tail;
    subtract_product(upright, angles, head);
    add_product(head, angles.transpose(), tail);

    const Eigenpairs small = symmetric_eigen(view(inner));
    pairs.values.tail(size - done) = small.values.cwiseMin(pairs.values[done - 1]);
    tail = product(small.vectors, upright);
  }
  pairs.values = (pairs.values.array() > zero).select(pairs.values, 0);
  orthonormalize_rows(pairs.vectors, sound);  // Angles near rounding level are not small.
}

/// Whether B, centred on the mean as a double holds it, differs noticeably from exact centring.
bool is_off_centre(const Centred& b, double largest) {
  const auto [factors, center, unused] = b.origin.cells<double>();
  double squares = 0;
  for (Index col = 0; col < b.cols(); ++col) {
    squares += std::pow(epsilon * center[col] * factors[col], 2);
  }
  const double weight =
      b.weights.empty() ? b.rows() : std::accumulate(b.weights.begin(), b.weights.end(), 0.0);
  return weight * squares > epsilon * largest;
}

Eigenpairs leading_pairs(const Matrix& products, const Wanted& wanted, Precision precision) {
  if (!wanted.rule) {
    return largest_eigen(products.view(), std::max<Index>(wanted.count, 1), precision);
  }
  return symmetric_eigen(products.view(),
                         [&](const RowVector& values) { return count_of(wanted, values); });
}

/// Lanczos on the data, if that promises to cost less than forming the cross-products.
std::optional<Eigenpairs> try_lanczos(const Centred& b, double total, Index count,
                                      Precision precision) {
  return with_precision(precision, [&]<class T>() -> std::optional<Eigenpairs> {
    LanczosOptions options = lanczos_options_for(precision);
    options.block = count <= 4 ? std::max<Index>(8, simd::lanes<T>) : 16;
    // Cycles for each cell of B: a pass is a read from memory and two thin products.
    const double pass =
        sizeof(T) / (b.loads_by_transposing() ? 4.0 : 6.0) + product_cycles<T>(2.5 * options.block);
    const double products = product_cycles<T>(0.6 * b.cols()) +
                            symmetric_eigen_cycles(b.cols()) / 8 / b.rows() / b.cols();
    options.budget = std::min<Index>(products / pass * options.block, b.cols() / 2);
    if (options.budget < 3 * count + 8 * options.block) return std::nullopt;
    // A value among those of the noise (Marchenko and Pastur's bound) takes about this many passes.
    constexpr Index noisy_passes = 60;
    const double edge = std::pow(1 + std::sqrt(1.0 * b.cols() / b.rows()), 2) / b.cols();
    options.give_up = [&](const RowVector& values) {
      return options.budget < noisy_passes * options.block &&
             values[count - 1] < edge * (total - values.sum());
    };
    Eigenpairs pairs = largest_eigen(
        [&](const RowMatrix& vectors) { return apply_cross_products(b, vectors, precision); },
        b.cols(), count, options);
    if (!pairs.convergence.converged) return std::nullopt;
    return pairs;
  });
}

std::optional<Spectrum> tall_spectrum(const Centred& b, double total, const Wanted& wanted,
                                      Precision precision, const Matrix* known);

/// Does the work of `refine` when only a few components are wanted: takes the sound ones out of B,
/// and decomposes what is left, in which nothing large remains to round the small away.
Spectrum deflate(const Centred& b, const Eigenpairs& pairs, Index count) {
  const Index size = b.cols(), sound = std::min(count, resolved(pairs.values, Precision::float64));
  // One more product shrinks the vectors' errors by the ratio of the small values to the large.
  RowMatrix head = apply_cross_products(b, pairs.vectors.topRows(sound), Precision::float64);
  orthonormalize_rows(head);
  Deflation deflation{project(b, head, Precision::float64),
                      RowMatrix::Zero(sound, simd::padded<double>(size))};
  deflation.vectors.leftCols(size) = head;
  Centred rest = b;
  rest.deflation = &deflation;

  Spectrum result{RowVector::Zero(count), RowMatrix::Zero(count, size), rest.squared_norm()};
  result.squares.head(sound) = pairs.values.head(sound);
  result.vectors.topRows(sound) = head;
  const double zero = rounding_level(size) * pairs.values[0];
  if (result.remainder > zero && sound < count) {
    const Spectrum tail =
        *tall_spectrum(rest, result.remainder, {count - sound}, Precision::float64, nullptr);
    result.squares.tail(count - sound) =
        (tail.squares.array() > zero).select(tail.squares.cwiseMin(pairs.values[sound - 1]), 0);
    result.vectors.bottomRows(count - sound) = tail.vectors;
    result.remainder = tail.remainder;
  }
  if (result.remainder <= zero) result.remainder = 0;
  orthonormalize_rows(result.vectors, sound);
  return result;
}

/// For B with no fewer rows than columns.
std::optional<Spectrum> tall_spectrum(const Centred& b, double total, const Wanted& wanted,
                                      Precision precision, const Matrix* known) {
  const Index size = b.cols();
  Matrix computed;
  const auto products = [&]() -> const Matrix& {
    if (known) return *known;
    require_memory(24.0 * size * size, "the cross-products", "ask for fewer components");
    computed = cross_products(b, precision).products;
    return *(known = &computed);
  };

  std::optional<Eigenpairs> pairs;
  if (!known && !wanted.rule) {
    pairs = try_lanczos(b, total, std::max<Index>(wanted.count, 1), precision);
  }
  if (!pairs) pairs = leading_pairs(products(), wanted, precision);
  const Index count = count_of(wanted, pairs->values);
  if (is_accurate(*pairs, count, size, total, precision)) {
    return truncate(std::move(*pairs), count, total);
  }
  if (precision == Precision::float32) return std::nullopt;
  if (known && known != &computed && is_off_centre(b, pairs->values[0])) {
    return tall_spectrum(b, total, wanted, precision, nullptr);  // Refining needs B's own products.
  }
  constexpr Index few = 20;  // Their scores then take a twentieth of the cells that B has.
  if (!wanted.rule && !b.deflation && count > 0 && few * count <= size) {
    return deflate(b, *pairs, count);
  }
  if (pairs->vectors.rows() < size) pairs = symmetric_eigen(products().view());
  refine(b, *pairs);
  const Index refined_count = count_of(wanted, pairs->values);
  return truncate(std::move(*pairs), refined_count, total);
}

}  // namespace

std::optional<Spectrum> try_spectrum(const Centred& a, double total, const Wanted& wanted,
                                     Precision precision, const Matrix* known) {
  if (a.rows() >= a.cols()) return tall_spectrum(a, total, wanted, precision, known);
  Centred b = a;
  b.transposed = true;
  std::optional<Spectrum> result = tall_spectrum(b, total, wanted, precision, nullptr);
  if (!result) return result;
  require_memory(24.0 * result->squares.size() * a.cols(), "the components",
                 "ask for fewer of them");
  // From left singular vectors to right ones. Gram-Schmidt removes what the larger leak into the
  // smaller, and supplies directions for the zeros.
  result->vectors = project(b, result->vectors, precision);
  orthonormalize_rows(result->vectors);
  return result;
}

Spectrum leading_spectrum(const Matrix& products, double total, const Wanted& wanted,
                          double rounding) {
  Eigenpairs pairs = leading_pairs(products, wanted, Precision::float64);
  const double zero = (rounding + 4 * products.rows() * epsilon) * pairs.values[0];
  pairs.values = (pairs.values.array() > zero).select(pairs.values, 0);
  const Index count = count_of(wanted, pairs.values);
  Spectrum result = truncate(std::move(pairs), count, total);
  if (result.remainder <= zero) result.remainder = 0;
  return result;
}

}  // namespace covary
