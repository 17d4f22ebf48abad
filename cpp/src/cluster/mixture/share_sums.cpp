#include "cluster/mixture/share_sums.hpp"

#include "base/fail.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

}  // namespace

ShareSums::ShareSums(const RowMatrix& anchors, bool is_full)
    : cols_(anchors.cols()),
      side_(is_full ? cols_ : 1),
      width_(simd::padded<double>(cols_ + 1)),
      anchors_(RowMatrix::Zero(anchors.rows() + 1, width_)),
      origin_(view(anchors_.topLeftCorner(1, cols_))),
      sums_(large_copy(RowMatrix::Zero(anchors.rows() * (side_ + 1), width_))) {
  anchors_.topLeftCorner(anchors.rows(), cols_) = anchors;
  anchors_.col(cols_).head(anchors.rows()).setConstant(-1);  // The last row stays zero.
}

/// With a lane for each row, and all of a component's sums in registers.
template <int Cols>
void ShareSums::add_narrow(const DataView& data, Range rows, Padded<const double> shares) {
  const Scratch<double> cells(Cols * shares.stride);
  load_lanes<double>(data, rows, {0, Cols}, origin_, {cells.data(), shares.stride});
  for (Index k = 0; k < anchors_.rows() - 1; ++k) {
    Pack totals[(Cols + 1) * (Cols + 1)];
    COVARY_UNROLL
    for (Pack& total : totals) total = 0.0;
    for (Index i = 0; i < rows.count; i += lanes) {
      const Pack share = Pack::load(shares.row(k) + i);
      Pack deviations[Cols];
      COVARY_UNROLL
      for (int j = 0; j < Cols; ++j) {
        deviations[j] = Pack::load(&cells[j * shares.stride + i]) - anchors_(k, j);
        const Pack weighted = share * deviations[j];
        totals[Cols * (Cols + 1) + j] = totals[Cols * (Cols + 1) + j] + weighted;
        COVARY_UNROLL
        for (int m = 0; m <= j; ++m) {
          totals[j * (Cols + 1) + m] = fma(weighted, deviations[m], totals[j * (Cols + 1) + m]);
        }
      }
      totals[Cols * (Cols + 2)] = totals[Cols * (Cols + 2)] + share;
    }
    const Padded<double> sums = sums_of(k);
    COVARY_UNROLL
    for (int j = 0; j <= Cols; ++j) {
      COVARY_UNROLL
      for (int m = 0; m <= j; ++m) {
        if (side_ == 1 && j < Cols && m < j) continue;
        sums.row(side_ == 1 ? j == Cols : j)[m] += totals[j * (Cols + 1) + m].sum();
      }
    }
  }
}

/// With a lane for each row. Leaving out the rows that have no share would cost more than it saves.
void ShareSums::add_squares(const DataView& data, Range rows, Padded<const double> shares) {
  constexpr Index height = 64;  // Columns that are loaded at once, and stay in the L1 cache.
  const Scratch<double> memory(height * shares.stride);
  const Padded<double> tile{memory.data(), shares.stride};
  for (Index first = 0; first < cols_; first += lanes) {
    const Padded<double> cells = tile.at(first % height, 0);
    if (first % height == 0) {
      const Range cols{first, std::min(height, cols_ - first)};
      std::fill(tile.row(cols.count), tile.row(simd::padded<double>(cols.count)), 0.0);
      load_lanes(data, rows, cols, origin_, tile);
    }
    for (Index k = 0; k < anchors_.rows() - 1; ++k) {
      const double* const anchor = &anchors_(k, first);
      Pack squares[lanes], plain[lanes], total = 0.0;
      COVARY_UNROLL
      for (Index j = 0; j < lanes; ++j) squares[j] = plain[j] = 0.0;
      for (Index i = 0; i < rows.count; i += lanes) {
        const Pack share = Pack::load(shares.row(k) + i);
        total = total + share;
        COVARY_UNROLL
        for (Index j = 0; j < lanes; ++j) {
          const Pack deviation = Pack::load(cells.row(j) + i) - anchor[j];
          const Pack weighted = share * deviation;
          plain[j] = plain[j] + weighted;
          squares[j] = fma(weighted, deviation, squares[j]);
        }
      }
      add_lane_sums(squares, sums_of(k).row(0) + first);
      add_lane_sums(plain, sums_of(k).row(1) + first);
      if (first + lanes == cols_) sums_of(k).row(1)[cols_] += total.sum();
    }
  }
}

void ShareSums::add_products(Padded<const double> staged, Index count, Padded<double> sums) const {
  if (side_ == 1) {
    for (Index i = 0; i < count; ++i) {
      const auto row = RowVector::Map(staged.row(i), width_);
      RowVector::Map(sums.row(0), width_) += row.cwiseAbs2();
      RowVector::Map(sums.row(1), width_) += row * row[cols_];
    }
    return;
  }
  const auto add = [&](Index first, Index end, Index left, Index right) {
    panel_product(staged.at(0, first).view(count, end - first).transposed(), staged.at(0, left),
                  right - left, sums.at(first, left), Update::add);
  };
  const Index size = cols_ + 1;
  for (Index left = 0; left < size; left += panel_width<double>) {
    const Index right = std::min(size, left + panel_width<double>);
    Index first = left;
    for (; first + lanes < right; first += lanes) add(first, first + lanes, left, first + lanes);
    add(first, size, left, right);
  }
}

void ShareSums::add(const DataView& data, Range rows, Padded<double> shares,
                    const Density* filler) {
  if (!filler && cols_ <= 4) {
    constexpr std::array kernels{&ShareSums::add_narrow<1>, &ShareSums::add_narrow<2>,
                                 &ShareSums::add_narrow<3>, &ShareSums::add_narrow<4>};
    return (this->*kernels[cols_ - 1])(data, rows, shares);
  }
  if (!filler && side_ == 1) return add_squares(data, rows, shares);
  // A component takes only the rows that have a share in it, scaled by the share's root.
  const Index stride = odd_stride<double>(width_);
  constexpr Index depth = 96;
  const Scratch<double> memory((rows.count + depth) * stride);
  const Padded<double> tile{memory.data(), stride}, staged = tile.at(rows.count, 0);
  for (Index i = 0; i < rows.count; ++i) Pack(0.0).store(tile.row(i) + width_ - lanes);
  load_rows(data, rows, {0, cols_}, origin_, tile);
  const Scratch<std::int32_t> members(rows.count + lanes);
  const Scratch<double> roots(depth + lanes);
  for (Index k = 0; k < anchors_.rows() - 1; ++k) {
    const double *const own = shares.row(k), *const anchor = &anchors_(k, 0);
    Index count = 0;
    for (Index i = 0; i < rows.count; i += lanes) {
      const std::uint32_t without = simd::bits_at_most(Pack::load(own + i), Pack(0.0));
      for (std::uint32_t bits = ~without & ((1 << lanes) - 1); bits; bits &= bits - 1) {
        members[count++] = static_cast<std::int32_t>(i + std::countr_zero(bits));
      }
    }
    for (Index first = 0; first < count; first += depth) {
      const Index size = std::min(depth, count - first);
      for (Index i = 0; i < size; i += lanes) {
        const auto share = [&](Index lane) {
          return own[members[first + std::min(i + lane, size - 1)]];
        };
        sqrt(Pack::from(share)).store(&roots[i]);
      }
      for (Index i = 0; i < size; ++i) {
        const double* const cells = tile.row(members[first + i]);
        double* const row = staged.row(i);
        const Pack root = filler ? 1 : roots[i];
        for (Index j = 0; j < width_; j += lanes) {
          ((Pack::load(cells + j) - Pack::load(anchor + j)) * root).store(row + j);
        }
        if (!filler) continue;
        std::fill(row + cols_, row + width_, 0.0);
        row[cols_] = 1;
        filler->complete(k, row, own[members[first + i]], sums_of(k));
        Eigen::Map<RowVector>(row, width_) *= roots[i];
      }
      add_products(staged, size, sums_of(k));
    }
  }
}

Gaussians ShareSums::moments() const {
  const Index count = anchors_.rows() - 1;
  Gaussians result{RowVector(count), anchors_.topLeftCorner(count, cols_),
                   large_matrix(count * side_, cols_)};
  parallel_for(count, 2.0 * result.covariances.size(), [&](Index k) {
    const auto sums = sums_.middleRows(k * (side_ + 1), side_ + 1);
    const double weight = result.weights[k] = sums(side_, cols_);
    const double factor = weight > 0 ? 1 / weight : 0;
    const RowVector shift = sums.row(side_).head(cols_) * factor;
    result.means.row(k) += shift;
    auto covariance = result.covariance(k);
    for (Index i = 0; i < cols_; ++i) {
      const Index row = side_ > 1 ? i : 0;
      covariance(row, i) = std::max(0.0, sums(row, i) * factor - shift[i] * shift[i]);
      for (Index j = 0; j < row; ++j) {
        covariance(j, i) = covariance(i, j) = sums(i, j) * factor - shift[i] * shift[j];
      }
    }
  });
  return result;
}

}  // namespace covary
