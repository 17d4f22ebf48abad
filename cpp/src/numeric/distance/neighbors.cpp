#include "numeric/distance/neighbors.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

constexpr Index panel = Table::step;
constexpr Index block_rows = Screen::block_rows;

/// The key of the farthest pair that is within `radius`.
double key_for(const Measure& measure, double radius) {
  if (radius == infinity) return infinity;
  double key = measure.takes_root ? std::pow(radius / measure.factor, 2) : radius / measure.factor;
  while (key < infinity && key > 1e-300 &&
         measure.distance(std::nextafter(key, infinity)) <= radius)
    key = std::nextafter(key, infinity);
  while (key > 0 && key < infinity && measure.distance(key) > radius) {
    key = std::nextafter(key, 0.0);
  }
  return key;
}

/// Calls `search(block, collectors)` on blocks of the queries, taken in `order` if there is one.
/// `distance` turns their keys into distances.
template <class Search, class Distance>
void collect(Neighbors& result, Index queries, const Places& order, const Wish& wish,
             double most_key, double cycles, Distance distance, Search search) {
  const auto query = [&](Index place) { return order.empty() ? place : order[place]; };
  if (wish.radius == infinity) {
    require_memory(28.0 * queries * wish.count, "the neighbours", "ask for fewer");
  }
  Reused<std::vector<std::vector<Collector::Entry>>> reused(16.0 * queries * wish.count);
  auto& parts = *reused;
  parts.resize(std::max(std::ssize(parts), ceil_div(queries, block_rows)));
  std::atomic<Index> total = 0;
  result.starts.assign(queries + 1, 0);
  parallel_blocks(queries, block_rows, cycles, [&](Range block) {
    static thread_local std::vector<Collector> collectors(block_rows);
    for (Index i = 0; i < block.count; ++i) {
      collectors[i].reset(wish, query(block.first + i), most_key);
    }
    search(block, collectors.data());
    auto& part = parts[block.first / block_rows];
    part.clear();
    part.reserve(block.count * collectors[0].finish().size());
    for (Index i = 0; i < block.count; ++i) {
      const auto& found = collectors[i].finish();
      part.insert(part.end(), found.begin(), found.end());
      result.starts[query(block.first + i) + 1] = std::ssize(found);
    }
    require_memory(28.0 * (total += std::ssize(part)), "the neighbours", "use a smaller radius");
  });
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.indices.resize(total);
  result.distances.resize(total);
  parallel_blocks(queries, block_rows, 8.0 * total / (queries + 1), [&](Range block) {
    const Collector::Entry* entry = parts[block.first / block_rows].data();
    for (Index place = block.first; place < block.end(); ++place) {
      for (Index i = result.starts[query(place)]; i < result.starts[query(place) + 1];
           ++i, ++entry) {
        result.indices[i] = entry->second;
        result.distances[i] = distance(entry->first);
        if (result.distances[i] == infinity) fail({"a distance overflows; rescale the data"});
      }
    }
  });
}

void check_neighbor_count(Index count, Index most) {
  if (count < 1 || count > most) fail({"n_neighbors=", count, " must be between 1 and ", most});
}

}  // namespace

void find_nearest_in(const Table& table, const Wish& wish, Neighbors& out) {
  constexpr Index width = 4 * panel;
  const auto search = [&](Range rows, Collector* collectors) {
    const Scratch<double> memory(block_rows * width);
    const Padded<double> tile{memory.data(), width};
    for_each_block({0, table.cols()}, width, [&](Range cols) {
      table.fill(rows, cols, tile);
      for (Index i = 0; i < rows.count; ++i) {
        for (Index first = 0; first < cols.count; first += panel) {
          const double* const keys = tile.row(i) + first;
          for_each_within(
              keys, std::min(panel, cols.count - first),
              [&] { return collectors[i].worst().first; },
              [&](Index lane) {
                collectors[i].offer(keys[lane],
                                    static_cast<std::int32_t>(cols.first + first + lane));
              });
        }
      }
    });
  };
  collect(out, table.rows(), {}, wish, wish.radius, table.cycles() * table.cols() + 2000,
          std::identity(), search);
}

NeighborSearch::NeighborSearch(const Objects& objects, Index count)
    : objects_(objects), measure_(objects.space), preparer_(objects.space) {
  constexpr Index most_tree_cols = 64, trials = 16;
  if (objects.space.is_precomputed()) return;
  const Matrix& rows = objects.rows;
  if (KdTree::suits(measure_) && rows.cols() <= most_tree_cols) {
    tree_.emplace(rows, measure_);
    Index visited = 0;
    const Wish wish{count + 1};
    Collector collector;
    for (Index trial = 0; trial < trials; ++trial) {
      collector.reset(wish, 0, infinity);
      visited += tree_->search(
          rows.data() + tree_->order()[(2 * trial + 1) * rows.rows() / (2 * trials)] * rows.cols(),
          collector, {});
    }
    // A leaf that a search picks out costs about as much as this many in a block.
    const Index worth = measure_.sum == Sum::squares ? std::clamp<Index>(rows.cols(), 5, 12) : 5;
    if (rows.cols() <= 3 || visited * worth * panel < trials * rows.rows()) return;
    tree_.reset();
  }
  if (measure_.sum != Sum::squares) {
    panels_ = Panels<double>(rows.view());
    return;
  }
  screen_.emplace(measure_, rows);
}

void NeighborSearch::find_prepared(Queries queries, const Wish& wish, Neighbors& out) const {
  if (tree_) return find_in_tree(queries, wish, out);
  if (screen_) return find_by_screen(queries, wish, out);
  find_nearest_in(RowTable(measure_, queries, objects_.rows, panels_), wish, out);
}

void NeighborSearch::find(const DataView& data, const Wish& wish, Neighbors& out,
                          PlaceList chosen) const {
  const Space& space = objects_.space;
  if (space.is_precomputed()) {
    return find_nearest_in(GivenTable::to(data, space.cols, false).part({}, chosen), wish, out);
  }
  require_memory(8.0 * data.rows() * data.cols(), "the rows' distances", "pass the rows in chunks");
  const Scratch<double> rows(data.rows() * data.cols());
  preparer_.write(data, {0, data.rows()}, rows.data());
  find_prepared({rows.data(), data.rows(), data.cols()}, wish, out);
}

Neighbors NeighborSearch::find(const TrainingSet& set, Wish wish) const {
  wish.skips_self = true;
  Neighbors found;
  objects_.space.is_precomputed() ? find_nearest_in(set.table(), wish, found)
                                  : find_prepared(objects_.rows.view(), wish, found);
  return found;
}

void NeighborSearch::find_in_tree(Queries queries, const Wish& wish, Neighbors& out) const {
  const auto label = [&](Index place) { return wish.labels[tree_->order()[place]]; };
  const Places shared = wish.labels ? tree_->shared_labels(label) : Places(), none;
  const Places& order =
      queries.data == objects_.rows.data() ? tree_->order() : none;  // Then the cache helps.
  const auto search = [&](Range block, Collector* collectors) {
    for (Index i = 0; i < block.count; ++i) {
      const Index row = order.empty() ? block.first + i : order[block.first + i];
      tree_->search(queries.data + row * queries.cols, collectors[i], shared);
    }
  };
  collect(
      out, queries.rows, order, wish, key_for(measure_, wish.radius), 3000,
      [&](double key) { return measure_.distance(key); }, search);
}

void NeighborSearch::find_by_screen(Queries queries, const Wish& wish, Neighbors& out) const {
  const double most_key = key_for(measure_, wish.radius);
  const auto distance = [&](double key) { return measure_.distance(key); };
  // Within a radius there is no telling how much the lists of all the rows would hold.
  if (wish.skips_self && wish.radius == infinity && screen_->gains_among(wish.count)) {
    std::vector<Collector> all(queries.rows);
    for (Index i = 0; i < queries.rows; ++i) all[i].reset(wish, i, most_key);
    screen_->search_among(wish.count, all.data());
    const auto hand_over = [&](Range block, Collector* collectors) {
      std::move(all.begin() + block.first, all.begin() + block.end(), collectors);
    };
    return collect(out, queries.rows, {}, wish, most_key, 20.0 * wish.count, distance, hand_over);
  }
  const auto search = [&](Range block, Collector* collectors) {
    screen_->search(queries.block(block.first, 0, block.count, queries.cols), wish.count,
                    collectors);
  };
  const double cycles = 3000 + product_cycles<float>(2.0 * objects_.count * queries.cols);
  collect(out, queries.rows, {}, wish, most_key, cycles, distance, search);
}

Neighbors nearest_neighbors(const DataView& rows, const DataView& reference, Index count,
                            const Metric& metric) {
  check_neighbor_count(count, reference.rows());
  Neighbors found;
  if (metric.name == "precomputed") {
    find_nearest_in(GivenTable::to(rows, reference.rows(), false), {count}, found);
    return found;
  }
  if (metric.name != "gower") check_finite(reference, "Y");
  const TrainingSet set(reference, metric);
  NeighborSearch(set.objects(), count).find(rows, {count}, found);
  return found;
}

Neighbors nearest_neighbors(const DataView& rows, Index count, const Metric& metric) {
  const TrainingSet set(rows, metric);
  check_neighbor_count(count, set.size() - 1);
  return NeighborSearch(set.objects(), count).find(set, {count});
}

}  // namespace covary
