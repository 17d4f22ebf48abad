#include "cluster/mixture/share_sums.hpp"

#include "base/fail.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

/// `Packs` packs of columns of the squares and the plain sums. `roots` runs down a column.
template <int Packs>
void add_squares(Padded<const double> staged, Index count, const double* roots,
                 Padded<double> sums) {
  Pack squares[Packs], plain[Packs];
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) squares[j] = plain[j] = 0.0;
  for (Index i = 0; i < count; ++i) {
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) {
      const Pack cell = Pack::load(staged.row(i) + j * lanes);
      squares[j] = fma(cell, cell, squares[j]);
      plain[j] = fma(cell, roots[i * staged.stride], plain[j]);
    }
  }
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) {
    squares[j].add_to(sums.row(0) + j * lanes);
    plain[j].add_to(sums.row(1) + j * lanes);
  }
}

}  // namespace

ShareSums::ShareSums(const RowMatrix& anchors, bool is_full)
    : cols_(anchors.cols()),
      side_(is_full ? cols_ : 1),
      width_(simd::padded<double>(cols_ + 1)),
      anchors_(RowMatrix::Zero(anchors.rows() + 1, width_)),
      origin_(view(anchors_.topLeftCorner(1, cols_))),
      sums_(RowMatrix::Zero(anchors.rows() * (side_ + 1), width_)) {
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

void ShareSums::add_products(Padded<const double> staged, Index count, Padded<double> sums) const {
  if (side_ == 1) {
    constexpr int packs = 4;
    for (Index j = 0; j < width_; j += packs * lanes) {
      constexpr std::array kernels{add_squares<1>, add_squares<2>, add_squares<3>, add_squares<4>};
      kernels[std::min<Index>(packs, (width_ - j) / lanes) - 1](staged.at(0, j), count,
                                                                staged.data + cols_, sums.at(0, j));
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
  // A component takes only the rows that have a share in it, scaled by the share's root.
  const Index stride = odd_stride<double>(width_);
  const Index depth = side_ > 1 ? 96 : std::clamp<Index>(2048 / stride, 8, 96);
  const Scratch<double> memory((rows.count + depth) * stride);
  const Padded<double> tile{memory.data(), stride}, staged = tile.at(rows.count, 0);
  for (Index i = 0; i < rows.count; ++i) Pack(0.0).store(tile.row(i) + width_ - lanes);
  load_rows(data, rows, {0, cols_}, origin_, tile);
  const Scratch<std::int32_t> members(rows.count + 1);
  const Scratch<double> roots(depth + lanes);
  for (Index k = 0; k < anchors_.rows() - 1; ++k) {
    const double *const own = shares.row(k), *const anchor = &anchors_(k, 0);
    Index count = 0;
    for (std::int32_t i = 0; i < rows.count; ++i) {
      members[count] = i;
      count += own[i] > 0;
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
                   RowMatrix(count * side_, cols_)};
  RowVector shift(cols_);
  for (Index k = 0; k < count; ++k) {
    const auto sums = sums_.middleRows(k * (side_ + 1), side_ + 1);
    const double weight = result.weights[k] = sums(side_, cols_);
    const double factor = weight > 0 ? 1 / weight : 0;
    result.means.row(k) += shift = sums.row(side_).head(cols_) * factor;
    auto covariance = result.covariance(k);
    for (Index i = 0; i < cols_; ++i) {
      const Index row = side_ > 1 ? i : 0;
      covariance(row, i) = std::max(0.0, sums(row, i) * factor - shift[i] * shift[i]);
      for (Index j = 0; j < row; ++j) {
        covariance(j, i) = covariance(i, j) = sums(i, j) * factor - shift[i] * shift[j];
      }
    }
  }
  return result;
}

}  // namespace covary
