#include <numeric>

#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "cluster/hierarchy/clusters.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = KdTree::leaf_size, most_few = 10 * width;

Measure squared_distance() {
  Space space;
  space.metric = "sqeuclidean";
  return Measure(space);
}

}  // namespace

Centroids::Centroids(Matrix rows, double unit, Linkage method)
    : method_(method),
      unit_(unit),
      measure_(squared_distance()),
      centers_(std::move(rows)),
      sizes_(centers_.rows(), 1.0),
      live_(centers_.rows()),
      places_(live_),
      owners_(live_) {
  // Means lose digits far from the origin. A median of three is among the rows, and no outlier.
  auto cells = as_eigen(centers_);
  const auto a = cells.row(0), b = cells.row(live_ / 2), c = cells.row(live_ - 1);
  const RowVector middle = a.cwiseMin(b).cwiseMax(a.cwiseMax(b).cwiseMin(c));
  cells.rowwise() -= middle;
  std::iota(owners_.begin(), owners_.end(), 0);
  arrange();
}

/// Packs the clusters that are left, in a tree if they are enough to fill their dimensions.
void Centroids::arrange() {
  std::erase_if(owners_, [&](Index cluster) { return places_[cluster] < 0; });
  const Index cols = centers_.cols();
  const Matrix points = to_matrix(as_eigen(centers_)(owners_, Eigen::seqN(0, cols)));
  tree_.reset();
  panels_ = {};
  if (cols < 24 && live_ > Index{128} << cols) {
    tree_.emplace(points, measure_);
    const Places unordered = owners_;
    for (Index place = 0; place < live_; ++place) owners_[place] = unordered[tree_->order()[place]];
  } else {
    panels_ = Panels<double>(points.view());
  }
  mobilities_.assign(round_up(live_, width), 0);
  barriers_.assign(mobilities_.size(), infinity);
  for (std::int32_t place = 0; place < live_; ++place) {
    places_[owners_[place]] = place;
    mobilities_[place] = method_ == Linkage::ward ? 1 / sizes_[owners_[place]] : 1;
    barriers_[place] = 0;
  }
  most_mobility_ = as_eigen(mobilities_).maxCoeff();
}

/// Of equals, takes the place that shares the most leading bits with its own. Equidistant clusters
/// then pair off, where any fixed order would point them all at one.
void Centroids::scan(Index own, Index panel, const double* squares, Nearest& best) const {
  const Index first = panel * width;
  const Pack mobility = mobilities_[own], limit = best.key * (1 + 4 * epsilon);
  std::uint32_t contenders = 0;
  for (Index lane = 0; lane < width; lane += simd::lanes<double>) {
    contenders |= bits_at_most(Pack::load(squares + lane) + Pack::load(&barriers_[first + lane]),
                               limit * (Pack::load(&mobilities_[first + lane]) + mobility));
  }
  if (!contenders) return;

  alignas(64) double keys[width];
  Pack least = infinity;
  for (Index lane = 0; lane < width; lane += simd::lanes<double>) {
    const Pack places = Pack::from([](Index i) { return i; }) + (first + lane - own) * 1.0;
    const Pack key =
        select(abs(places) < 0.5, Pack(infinity),
               Pack::load(squares + lane) / (Pack::load(&mobilities_[first + lane]) + mobility) +
                   Pack::load(&barriers_[first + lane]));
    key.store(keys + lane);
    least = min(least, key);
  }
  const double key = least.least();
  if (key > best.key || key == infinity) return;
  for (std::uint32_t ties = lanes_at_most(keys, key); ties; ties &= ties - 1) {
    const auto place = static_cast<std::int32_t>(first + std::countr_zero(ties));
    if (key < best.key || (place ^ own) < (best.cluster ^ own)) best = {key, place};
  }
}

Nearest Centroids::search_tree(Index cluster) const {
  const Index own = places_[cluster];
  const double* const row = centers_.data() + cluster * centers_.cols();
  const double reach = mobilities_[own] + most_mobility_;
  alignas(64) double squares[width];
  Nearest best;
  const auto visit = [&](Index leaf) {
    tree_->panels().measure(measure_, {row, 1, centers_.cols()}, leaf, {squares, width});
    scan(own, leaf, squares, best);
  };
  visit(own / width);
  const auto skips = [&](double bound, Index) { return bound >= best.key * reach; };
  tree_->walk({row, row}, skips, visit, own / width);
  return {best.key, owners_[best.cluster]};
}

/// For few and narrow points, and keys that the sizes have no part in. One pass with no calls or
/// branches finds the least key, and another whose it is.
Nearest Centroids::search_few(Index cluster) const {
  constexpr Index lanes = simd::lanes<double>, packs = width / lanes;
  const Index own = places_[cluster], cols = centers_.cols(), size = panels_.count() * width;
  const double *const center = centers_.data() + cluster * cols, *cells = panels_.cells(0);
  alignas(64) double squares[most_few];
  Pack least = infinity, gaps = Pack::from([&](Index lane) { return lane - own; });
  for (Index first = 0; first < size; first += width) {
    Pack sums[packs];
    COVARY_UNROLL
    for (Index j = 0; j < packs; ++j) sums[j] = Pack::load(&barriers_[first + j * lanes]);
    for (Index col = 0; col < cols; ++col, cells += width) {
      COVARY_UNROLL
      for (Index j = 0; j < packs; ++j) {
        const Pack gap = Pack::load(cells + j * lanes) - center[col];
        sums[j] = fma(gap, gap, sums[j]);
      }
    }
    COVARY_UNROLL
    for (Index j = 0; j < packs; ++j, gaps = gaps + 1.0 * lanes) {
      const Pack key = select(abs(gaps) < 0.5, Pack(infinity), sums[j] * 0.5);
      key.store(squares + first + j * lanes);
      least = min(least, key);
    }
  }
  Nearest best{least.least(), static_cast<std::int32_t>(~own & 0x3fffffff)};
  if (best.key == infinity) fail({"the distances between clusters overflow; rescale the data"});
  for (Index first = 0; first < size; first += width) {
    for (std::uint32_t ties = lanes_at_most(squares + first, best.key); ties; ties &= ties - 1) {
      const auto place = static_cast<std::int32_t>(first + std::countr_zero(ties));
      if ((place ^ own) < (best.cluster ^ own)) best.cluster = place;
    }
  }
  return {best.key, owners_[best.cluster]};
}

/// Many queries are shared out among the threads, and for a few the panels are.
void Centroids::search_panels(const Places& queries, Nearest* nearest) const {
  constexpr Index block = 32;
  const Index count = std::ssize(queries), cols = centers_.cols(), blocks = ceil_div(count, block);
  const double cycles = (1 + product_cycles<double>(2.0 * cols)) * (count + 2) * live_;
  const Index parts = task_count(cycles / blocks, std::min(ceil_div(8, blocks), panels_.count()));
  const Scratch<Nearest> found(parts * count);
  parallel_for(blocks * parts, cycles, [&](Index task) {
    const Index part = task / blocks, first = task % blocks * block;
    const Index size = std::min(block, count - first);
    const Scratch<double> rows(size * cols);
    for (Index i = 0; i < size; ++i) {
      std::copy_n(centers_.data() + queries[first + i] * cols, cols, &rows[i * cols]);
    }
    alignas(64) double squares[block * width];
    Nearest best[block];
    const Range panels = share(panels_.count(), parts, part);
    for (Index panel = panels.first; panel < panels.end(); ++panel) {
      panels_.measure(measure_, {rows.data(), size, cols}, panel, {squares, width});
      for (Index i = 0; i < size; ++i) {
        scan(places_[queries[first + i]], panel, squares + i * width, best[i]);
      }
    }
    std::copy_n(best, size, &found[part * count + first]);
  });
  for (Index i = 0; i < count; ++i) {
    const auto rank = [own = places_[queries[i]]](Nearest one) {
      return std::pair(one.key, one.cluster ^ own);
    };
    Nearest best = found[i];
    for (Index part = 1; part < parts; ++part) {
      best = std::ranges::min(best, found[part * count + i], {}, rank);
    }
    nearest[queries[i]] = {best.key, owners_[best.cluster]};
  }
}

void Centroids::find_nearest(const Places& queries, Nearest* nearest) {
  const double least_share = tree_ ? 0.5 : 0.85;
  if (live_ < least_share * std::ssize(owners_) - width) arrange();
  if (!tree_ && method_ != Linkage::ward && std::ssize(owners_) <= most_few &&
      centers_.cols() <= 16) {
    for (const Index cluster : queries) nearest[cluster] = search_few(cluster);
    return;
  }
  if (!tree_) return search_panels(queries, nearest);
  Places places(queries.size());  // In this order, each search finds its leaves in the cache.
  std::ranges::transform(queries, places.begin(), [&](Index cluster) { return places_[cluster]; });
  std::ranges::sort(places);
  parallel_blocks(std::ssize(places), 16, 2000, [&](Range part) {
    for (Index i = part.first; i < part.end(); ++i) {
      nearest[owners_[places[i]]] = search_tree(owners_[places[i]]);
    }
  });
}

void Centroids::merge(Index kept, Index gone) {
  auto centers = as_eigen(centers_);
  sizes_[kept] += sizes_[gone];
  const double pull = method_ == Linkage::median ? 0.5 : sizes_[gone] / sizes_[kept];
  centers.row(kept) += pull * (centers.row(gone) - centers.row(kept));
  const Index place = places_[kept];
  tree_ ? tree_->move(place, &centers(kept, 0)) : panels_.replace(place, &centers(kept, 0));
  if (method_ == Linkage::ward) mobilities_[place] = 1 / sizes_[kept];
  barriers_[std::exchange(places_[gone], -1)] = infinity;
  --live_;
}

}  // namespace covary
