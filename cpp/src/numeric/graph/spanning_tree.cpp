#include "numeric/graph/spanning_tree.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/machine.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = KdTree::leaf_size, lanes = simd::lanes<double>;

/// Prim (1957): one piece grows by its nearest object. From time to time the objects that are left
/// are packed together, so that each pair is measured little more than once.
std::vector<Link> grow_one_piece(const TrainingSet& set) {
  Places left(set.size());
  std::iota(left.begin(), left.end(), 0);
  Vector distances(set.size(), infinity), sources(set.size());
  std::vector<Link> links;
  for (Index latest = 0; std::ssize(links) + 1 < set.size();) {
    const Index count = std::ssize(left);
    const TrainingSet part(set, left);
    const Table& table = part.table();
    Vector barriers(round_up(count, width), infinity);
    std::fill_n(barriers.begin(), count, 0.0);
    distances.resize(barriers.size(), infinity);
    sources.resize(barriers.size());
    const double cycles = 3 * table.cycles() * count;
    const Index tasks = task_count(cycles, 8);
    std::vector<Collector::Entry> found(tasks);

    for (Index step = std::min(count - 1, count / 8 + width); step > 0; --step) {
      barriers[latest] = infinity;
      parallel_for(tasks, cycles, [&](Index task) {
        constexpr Index run = 16 * width;
        alignas(64) double cells[run];
        const Pack source = 1.0 * left[latest];
        Collector::Entry best{infinity, 0};
        for_each_block(share(count, tasks, task, width), run, [&](Range cols) {
          table.fill({latest, 1}, cols, {cells, run});
          Pack least = infinity, places = 0.0,
               place = Pack::from([&](Index j) { return cols.first + j; });
          for (Index i = cols.first; i < cols.end(); i += lanes) {
            const Pack cell = Pack::load(cells + (i - cols.first)),
                       known = Pack::load(&distances[i]);
            select(cell < known, source, Pack::load(&sources[i])).store(&sources[i]);
            min(cell, known).store(&distances[i]);
            const Pack open = min(cell, known) + Pack::load(&barriers[i]);
            places = select(open < least, place, places);
            least = min(least, open);
            place = place + 1.0 * lanes;
          }
          const double key = least.least();
          if (key < best.first)
            best = {key, select(Pack(key) < least, Pack(infinity), places).least()};
        });
        found[task] = best;
      });
      latest = std::ranges::min(found).second;
      links.push_back(
          {static_cast<std::int32_t>(sources[latest]), left[latest], distances[latest]});
    }

    Index size = 0;
    for (Index i = 0, previous = latest; i < count; ++i) {
      if (barriers[i] > 0) continue;
      if (i == previous) latest = size;
      left[size] = left[i], distances[size] = distances[i], sources[size++] = sources[i];
    }
    left.resize(size);
    distances.resize(size);
  }
  return links;
}

/// Boruvka (1926): in each round every piece takes its shortest link. A round reads the upper
/// triangle once, in the order of memory, and offers each pair to both its objects.
std::vector<Link> join_by_passes(const Table& table) {
  constexpr Index run = 16 * width;
  const Index count = table.rows(), padded = count + lanes;
  const double cycles = 0.5 * count * count;
  const Index tasks = task_count(cycles, 8);
  DisjointSets partition(count);
  RowVector pieces = RowVector::LinSpaced(padded, 0, padded - 1);
  RowMatrix distances(tasks, padded), sources(tasks, padded);
  std::vector<Link> links;
  while (partition.pieces() > 1) {
    parallel_for(tasks, cycles, [&](Index task) {
      const auto edge = [&](Index i) {
        return std::lround(count * (1 - std::sqrt(1 - 1.0 * i / tasks)));
      };
      double *const known = &distances(task, 0), *const from = &sources(task, 0);
      std::fill_n(known, padded, infinity);
      alignas(64) double cells[run + lanes];
      for (Index row = edge(task); row < edge(task + 1); ++row) {
        const Pack piece = pieces[row], source = 1.0 * row;
        for_each_block({row + 1, count - row - 1}, run, [&](Range cols) {
          table.fill({row, 1}, cols, {cells, run});
          Pack least = infinity;
          least.store(cells + cols.count);
          for (Index j = 0, i = cols.first; j < cols.count; j += lanes, i += lanes) {
            const Pack cell = select(abs(Pack::load(&pieces[i]) - piece) < 0.5, Pack(infinity),
                                     Pack::load(cells + j));
            const Pack earlier = Pack::load(known + i);
            select(cell < earlier, source, Pack::load(from + i)).store(from + i);
            min(cell, earlier).store(known + i);
            cell.store(cells + j);
            least = min(least, cell);
          }
          if (!(least.least() < known[row])) return;
          known[row] = least.least();
          from[row] = cols.first + (std::find(cells, cells + run, known[row]) - cells);
        });
      }
    });
    std::vector<Link> shortest(count, {0, 0, infinity});
    for (Index task = 0; task < tasks; ++task) {
      for (std::int32_t i = 0; i < count; ++i) {
        Link& best = shortest[partition.find(i)];
        if (distances(task, i) < best.length) {
          best = {i, static_cast<std::int32_t>(sources(task, i)), distances(task, i)};
        }
      }
    }
    for (const Link& link : shortest) {
      if (partition.join(link.from, link.to)) links.push_back(link);
    }
    for (Index i = 0; i < count; ++i) pieces[i] = partition.find(i);
  }
  return links;
}

/// The same in a k-d tree. The rows of a leaf search the
/// tree together, and only those that could still beat their piece's best. Rows go by their places.
class Boruvka {
 public:
  explicit Boruvka(const Objects& objects)
      : measure_(objects.space),
        tree_(objects.rows, measure_),
        count_(objects.count),
        cols_(objects.rows.cols()),
        partition_(count_),
        pieces_(round_up(count_, width)),
        keys_(pieces_.size(), infinity),
        targets_(count_, -1),
        best_keys_(count_, infinity),
        best_rows_(count_) {
    std::iota(pieces_.begin(), pieces_.begin() + count_, 0);
    std::fill_n(keys_.begin(), count_, 0.0);
  }

  std::vector<Link> run() {
    std::vector<Link> links;
    links.reserve(count_ - 1);
    Places roots(pieces_.begin(), pieces_.begin() + count_);
    const Index leaves = tree_.panels().count(), tasks = task_count(300.0 * count_);
    for (Index pieces = count_; pieces > 1; pieces = partition_.pieces()) {
      std::fill(pieces_.begin() + count_, pieces_.end(), pieces_[count_ - 1]);
      shared_ = tree_.shared_labels([&](Index place) { return pieces_[place]; });
      parallel_for(tasks, 300.0 * count_, [&](Index task) {
        Records records(record_slots, {infinity, -1});
        for_each_block(share(leaves, tasks, task), 1,
                       [&](Range one) { search(one.first, records); });
      });
      note_best_links();
      for (const Index piece : roots) {
        if (best_keys_[piece] == infinity) continue;
        const Index row = best_rows_[piece], target = targets_[row];
        if (partition_.join(piece, pieces_[target])) {
          links.push_back(
              {tree_.order()[row], tree_.order()[target], measure_.distance(best_keys_[piece])});
        }
        best_keys_[piece] = infinity;
      }
      if (partition_.pieces() == pieces) fail({"a distance overflows; rescale the data"});
      for (const Index piece : roots) best_rows_[piece] = partition_.find(piece);
      std::erase_if(roots, [&](Index piece) { return best_rows_[piece] != piece; });
      for_each_row([&](Index row) { pieces_[row] = best_rows_[pieces_[row]]; });
      for_each_row([&](Index row) {
        targets_[row] |= -(pieces_[std::max(targets_[row], 0)] == pieces_[row]);
      });
      note_best_links();
    }
    return links;
  }

 private:
  /// The shortest links that one task has found, by piece, as far as there is room.
  using Records = std::vector<Collector::Entry>;
  static constexpr Index record_slots = 512;

  template <class Visit>
  void for_each_row(Visit visit) {
    parallel_blocks(count_, 4096, 2, [&](Range rows) {
      for (Index row = rows.first; row < rows.end(); ++row) visit(row);
    });
  }

  void note_best_links() {
    for (std::int32_t row = 0; row < count_; ++row) {
      const Index piece = pieces_[row];
      if (targets_[row] < 0 || keys_[row] >= best_keys_[piece]) continue;
      best_keys_[piece] = keys_[row];
      best_rows_[piece] = row;
    }
  }

  void search(Index leaf, Records& records) {
    const Index first = leaf * width, size = std::min(width, count_ - first);
    const Index own_node = tree_.node_of(leaf), own_piece = shared_[own_node];
    alignas(64) double limits[width], bounds[width], keys[width * width];
    std::fill_n(limits, width, -1.0);
    for (Index i = 0; i < size; ++i) {
      const Index piece = pieces_[first + i];
      const auto [key, owner] = records[piece & (record_slots - 1)];
      const double limit = std::min(best_keys_[piece], owner == piece ? key : infinity);
      const double choices[] = {-1, limit};
      const bool is_open = targets_[first + i] < 0, is_near = keys_[first + i] < limit;
      limits[i] = choices[is_open & is_near];
    }
    Eigen::Map<Eigen::Array<double, width, 1>> all_limits(limits);
    double reach = all_limits.maxCoeff();
    if (reach < 0) return;

    const Scratch<double> rows(width * cols_);
    double best = infinity, found_keys[width + 1];
    Index found[width + 1];
    std::fill_n(found_keys, width, infinity);
    const auto visit = [&](Index other) {
      tree_.bound_rows(leaf, tree_.node_of(other), bounds);
      std::uint32_t far = 0;
      for (Index i = 0; i < width; i += lanes) {
        far |= bits_at_most(Pack::load(limits + i), Pack::load(bounds + i)) << i;
      }
      Index chosen[width], count = 0;
      for (std::uint32_t near = ~far; near; near &= near - 1, ++count) {
        const double* const cells =
            tree_.panels().cells(leaf) + (chosen[count] = std::countr_zero(near));
        for (Index col = 0; col < cols_; ++col) rows[count * cols_ + col] = cells[col * width];
      }
      if (count == 0) return;
      tree_.panels().measure(measure_, {rows.data(), count, cols_}, other, {keys, width});
      alignas(64) double theirs[width];
      std::copy_n(&pieces_[other * width], width, theirs);
      for (Index j = 0; j < count; ++j) {
        const Index i = chosen[j];
        double* const own = keys + j * width;
        const Pack piece = 1.0 * pieces_[first + i];
        Pack least = infinity;
        for (Index lane = 0; lane < width; lane += lanes) {
          const Pack key = select(abs(Pack::load(theirs + lane) - piece) < 0.5, Pack(infinity),
                                  Pack::load(own + lane));
          key.store(own + lane);
          least = min(least, key);
        }
        const double key = least.least();
        // Whether it is nearer cannot be foreseen, so nothing branches on that.
        const Index slot = key < limits[i] ? i : width;
        found_keys[slot] = key;
        found[slot] = other * width + std::countr_zero(lanes_at_most(own, key));
        limits[i] = std::min(limits[i], key);
        best = std::min(best, key);
      }
      // The rows of one piece compete, so none need look beyond the best.
      if (own_piece >= 0) all_limits = all_limits.min(best);
      reach = all_limits.maxCoeff();
    };
    if (own_piece < 0) visit(leaf);
    const auto skips = [&](double bound, Index node) {
      return (bound >= reach) | ((own_piece >= 0) & (shared_[node] == own_piece));
    };
    tree_.walk(tree_.box(own_node), skips, visit, leaf);

    for (Index i = 0; i < size; ++i) {
      if (limits[i] < 0) continue;
      const Index row = first + i;
      keys_[row] = limits[i];
      if (found_keys[i] > limits[i] || limits[i] == infinity) continue;
      targets_[row] = static_cast<std::int32_t>(found[i]);
      Collector::Entry& record = records[pieces_[row] & (record_slots - 1)];
      if (record.second != pieces_[row] || limits[i] < record.first) {
        record = {limits[i], pieces_[row]};
      }
    }
  }

  Measure measure_;
  KdTree tree_;
  Index count_;
  Index cols_;
  DisjointSets partition_;
  Places pieces_;   ///< Of each row, padded to whole leaves.
  Places shared_;   ///< Of each node.
  Vector keys_;     ///< To each row's nearest in another piece; with no target, a bound from below.
  Places targets_;  ///< That nearest row, or -1.
  Vector best_keys_;
  Places best_rows_;
};

}  // namespace

std::vector<Link> spanning_tree(const TrainingSet& set) {
  const Objects& objects = set.objects();
  const Index cols = objects.space.cols;
  if (objects.space.is_precomputed()) return join_by_passes(set.table());
  if (KdTree::suits(Measure(objects.space)) && cols < 24 && set.size() > Index{32} << cols) {
    return Boruvka(objects).run();
  }
  // Wide rows come from memory at each of Prim's steps, and their distances take little more room.
  if (cols >= 64 && set.size() <= 16 * cols && fits_in_memory(8.0 * set.size() * set.size())) {
    const Matrix pairs = condensed(set.table());
    return join_by_passes(GivenTable::unchecked(pairs, set.size()));
  }
  try {
    return grow_one_piece(set);
  } catch (const Error& error) {
    // A pair with no distance was named by its places among the objects that were left.
    if (error.kind() == ErrorKind::value) for_each_strip(set.table(), 0, [](auto, auto) {});
    throw;
  }
}

}  // namespace covary
