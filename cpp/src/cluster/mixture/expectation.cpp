#include "cluster/mixture/expectation.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "cluster/mixture/share_sums.hpp"
#include "numeric/missing.hpp"
#include "numeric/softmax.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;
constexpr double negligible = 1e-12;  // A row's share in a component, below which it has none.

/// Calls `share_out(block, weights, shares, likelihoods)` on each block, and sums the shares. That
/// returns the density to fill missing cells from, if there are any.
template <class ShareOut>
Expectation pass(const WeightedRows& rows, const RowMatrix& anchors, Gather gather, Index tile,
                 double cycles_per_row, ShareOut share_out) {
  const Index count = anchors.rows(), cols = anchors.cols(), size = rows.data.rows();
  const bool is_full = gather == Gather::covariances;
  // Wide sums outgrow the cache, so each visit to them should bring many rows.
  constexpr Index most_narrow = 48, most_tiles = 12, most_cells = 8 << 20;
  const Index batch =
      tile * (is_full && cols > most_narrow ? std::min(count * 96 / tile, most_tiles) : 1);
  const double cycles = size * (cycles_per_row + (is_full ? cols * cols / 24.0 : cols));
  const Index cells = count * cols * (is_full ? cols : 1);
  const Index tasks = task_count(
      cycles, std::min(size / 256 + 1,
                       std::clamp<Index>(std::min(most_cells / cells, size / (64 * cols)), 2, 16)));

  std::vector<std::optional<ShareSums>> sums(tasks);
  RowMatrix likelihoods = RowMatrix::Zero(tasks, 2);
  parallel_for(tasks, cycles, [&](Index task) {
    if (gather != Gather::nothing) sums[task].emplace(anchors, is_full);
    const Index stride = odd_stride<double>(batch);
    const Scratch<double> memory((count + 1) * stride);
    double* const weights = memory.data();
    const Padded<double> shares{weights + stride, stride};
    double totals[2] = {};
    for_each_block(share(size, tasks, task, panel_width<double>), batch, [&](Range block) {
      std::fill_n(weights, block.count, rows.count_per_weight);
      for (Index i = 0; i < block.count && !rows.weights.empty(); ++i) {
        weights[i] *= rows.weights[block.first + i];
      }
      std::fill(weights + block.count, weights + simd::padded<double>(block.count), 0.0);
      const Density* const filler = share_out(block, weights, shares, totals);
      if (sums[task]) sums[task]->add(rows.data, block, shares, filler);
      if (batch > tile) check_cancelled();
    });
    likelihoods.row(task) << totals[0], totals[1];
  });
  if (!likelihoods.allFinite()) fail_infinite(rows.data);
  Expectation result{{}, likelihoods.col(0).sum(), likelihoods.col(1).sum()};
  if (gather == Gather::nothing) return result;
  for (Index task = 1; task < tasks; ++task) sums[0]->merge(*sums[task]);
  result.moments = sums[0]->moments();
  if (!std::isfinite(result.moments.covariances.sum())) fail_infinite(rows.data);
  return result;
}

void give_wholly(const std::int32_t* labels, Index size, const double* weights, Index count,
                 Padded<double> shares) {
  for (Index k = 0; k < count; ++k) std::fill_n(shares.row(k), simd::padded<double>(size), 0.0);
  for (Index i = 0; i < size; ++i) shares.row(labels[i])[i] = weights[i];
}

double weighted_sum(const double* cells, const double* weights, Index size) {
  Pack sum = 0.0;
  for (Index i = 0; i < size; i += lanes) {
    sum = fma(Pack::load(cells + i), Pack::load(weights + i), sum);
  }
  return sum.sum();
}

}  // namespace

Expectation expect(const WeightedRows& rows, const Density& density, bool hard, Gather gather,
                   std::int32_t* labels) {
  const Index count = density.count();
  const auto share_out = [&](Range block, const double* weights, Padded<double> shares,
                             double* totals) {
    bool has_gaps = false;
    for_each_block(block, density.tile_size(), [&](Range part) {
      has_gaps |= density.evaluate(rows.data, part, shares.at(0, part.first - block.first));
    });
    const Scratch<double> logs(shares.stride);
    const Scratch<std::int32_t> spare(block.count);
    std::int32_t* const likeliest = labels ? labels + block.first : spare.data();
    find_tops<double>(shares, count, block.count, logs.data(), likeliest);
    totals[1] += weighted_sum(logs.data(), weights, block.count);
    if (hard) {
      give_wholly(likeliest, block.count, weights, count, shares);
      return has_gaps ? &density : nullptr;
    }
    to_probabilities(shares, count, block.count, false, logs.data());
    totals[0] += weighted_sum(logs.data(), weights, block.count);
    for (Index k = 0; k < count && gather != Gather::nothing; ++k) {
      for (Index i = 0; i < block.count; i += lanes) {
        const Pack share = Pack::load(shares.row(k) + i);
        select(share < negligible, 0.0, share * Pack::load(weights + i)).store(shares.row(k) + i);
      }
    }
    return has_gaps ? &density : nullptr;
  };
  return pass(rows, density.means(), gather, density.tile_size(), density.cycles_per_row(),
              share_out);
}

Gaussians moments_by_label(const WeightedRows& rows, const std::int32_t* labels,
                           const RowMatrix& anchors, Gather gather) {
  constexpr Index tile = 96;
  const auto share_out = [&](Range block, const double* weights, Padded<double> shares, double*) {
    give_wholly(labels + block.first, block.count, weights, anchors.rows(), shares);
    return static_cast<const Density*>(nullptr);
  };
  return pass(rows, anchors, gather, tile, anchors.rows() + anchors.cols(), share_out).moments;
}

}  // namespace covary
