#include "numeric/graph/spanning_tree.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/machine.hpp"
#include "numeric/graph/kd_boruvka.hpp"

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
  const Measure measure(set.objects().space);
  std::vector<Link> links;
  for (Index latest = 0; std::ssize(links) + 1 < set.size();) {
    const Index count = std::ssize(left);
    const TrainingSet part(set, left);
    const RowTable table = part.keys();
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
      links.push_back({static_cast<std::int32_t>(sources[latest]), left[latest],
                       measure.distance(distances[latest])});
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

std::vector<Link> join_rows(const TrainingSet& set) {
  const Objects& objects = set.objects();
  const Index cols = objects.space.cols;
  if (KdTree::suits(Measure(objects.space)) && cols < 24 && set.size() > Index{32} << cols) {
    return kd_boruvka(objects);
  }
  // Wide rows come from memory at each of Prim's steps, and their distances take little more room.
  if (cols >= 64 && set.size() <= 16 * cols && fits_in_memory(8.0 * set.size() * set.size())) {
    const Matrix pairs = condensed(set.table());
    return join_by_passes(GivenTable::unchecked(pairs, set.size()));
  }
  return grow_one_piece(set);
}

/// Links each row that repeats an earlier one to that, and lists the others in `distinct`.
std::vector<Link> join_copies(MatrixView<const double> rows, Places& distinct) {
  const auto bytes_of = [&](Index row) {
    return std::string_view(reinterpret_cast<const char*>(&rows(row, 0)),
                            rows.cols * sizeof(double));
  };
  Places slots(std::bit_ceil<std::size_t>(2 * rows.rows), -1);
  std::vector<Link> links;
  distinct.clear();
  distinct.reserve(rows.rows);
  for (std::int32_t row = 0; row < rows.rows; ++row) {
    std::size_t slot = std::hash<std::string_view>{}(bytes_of(row));
    while (slots[slot &= slots.size() - 1] >= 0 && bytes_of(slots[slot]) != bytes_of(row)) ++slot;
    slots[slot] < 0 ? distinct.push_back(slots[slot] = row)
                    : links.push_back({slots[slot], row, 0});
  }
  return links;
}

/// Copies of a row crowd the searches, so if they are common only the distinct rows take part.
std::vector<Link> join_distinct_rows(const TrainingSet& set) {
  Places distinct;
  const auto rows = set.objects().rows.view();
  // Among this many rows, common copies make several pairs, as birthdays do.
  const auto few = static_cast<Index>(std::min(4 * std::sqrt(rows.rows), 1.0 * rows.rows));
  if (join_copies(rows.block(0, 0, few, rows.cols), distinct).empty()) return join_rows(set);
  std::vector<Link> links = join_copies(rows, distinct);
  if (16 * std::ssize(links) < set.size()) return join_rows(set);
  for (const Link& link : join_rows(TrainingSet(set, distinct))) {
    links.push_back({distinct[link.from], distinct[link.to], link.length});
  }
  return links;
}

}  // namespace

std::vector<Link> spanning_tree(const TrainingSet& set) {
  const Space& space = set.objects().space;
  if (space.is_precomputed()) return join_by_passes(set.table());
  try {
    // Gower's copies have no distance if all their cells are missing.
    return Measure(space).sum == Sum::gower ? join_rows(set) : join_distinct_rows(set);
  } catch (const Error& error) {
    // A pair with no distance was named by its places among some of the objects.
    if (error.kind() == ErrorKind::value) for_each_strip(set.table(), 0, [](auto, auto) {});
    throw;
  }
}

}  // namespace covary
