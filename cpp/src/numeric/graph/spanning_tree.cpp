#include "numeric/graph/spanning_tree.hpp"

#include <numeric>

#include "base/fail.hpp"
#include "base/machine.hpp"
#include "base/scratch.hpp"
#include "numeric/graph/kd_boruvka.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = KdTree::leaf_size, lanes = simd::lanes<double>;

/// Prim (1957): one piece grows by its nearest object.
class GrowingPiece {
 public:
  explicit GrowingPiece(Index count) : objects_(count) {
    std::iota(objects_.begin(), objects_.end(), 0);
    pad();
  }

  /// The latest to join, and those that were outside at the last `pack`.
  const Places& objects() const { return objects_; }

  /// Takes in one more, and returns its link. The `table` is among `objects()`.
  Link grow(const Table& table) {
    constexpr Index most_tasks = 8;
    const Index count = table.rows();
    const double cycles = 3 * table.cycles() * count;
    const Index tasks = task_count(cycles, most_tasks);
    Collector::Entry found[most_tasks];
    barriers_[latest_] = infinity;
    const auto search = [&](Index task) {
      found[task] = offer(table, share(count, tasks, task, width));
    };
    tasks > 1 ? parallel_for(tasks, cycles, search) : search(0);
    latest_ = std::min_element(found, found + tasks)->second;
    return {static_cast<std::int32_t>(sources_[latest_]), objects_[latest_], distances_[latest_]};
  }

  /// Forgets the objects that have joined, but for the latest.
  void pack() {
    Index size = 0;
    for (Index i = 0, previous = latest_; i < std::ssize(objects_); ++i) {
      if (barriers_[i] > 0) continue;
      if (i == previous) latest_ = size;
      objects_[size] = objects_[i], distances_[size] = distances_[i];
      sources_[size++] = sources_[i];
    }
    objects_.resize(size);
    pad();
  }

 private:
  void pad() {
    barriers_.assign(round_up(std::ssize(objects_), width), infinity);
    std::fill_n(barriers_.begin(), objects_.size(), 0.0);
    distances_.resize(barriers_.size(), infinity);
    sources_.resize(barriers_.size());
  }

  /// Offers the latest object to some others, and returns the first that is nearest the piece.
  Collector::Entry offer(const Table& table, Range others) {
    constexpr Index run = 16 * width;
    alignas(64) double cells[run + lanes];
    const Pack source = 1.0 * objects_[latest_];
    Collector::Entry best{infinity, 0};
    for_each_block(others, run, [&](Range cols) {
      table.fill({latest_, 1}, cols, {cells, run});
      std::fill_n(cells + cols.count, lanes, infinity);
      double *const distances = &distances_[cols.first], *const sources = &sources_[cols.first];
      const double* const barriers = &barriers_[cols.first];
      Pack least = infinity, places = 0.0;
      Pack place = Pack::from([&](Index j) { return cols.first + j; });
      for (Index i = 0; i < cols.count; i += lanes, place = place + 1.0 * lanes) {
        const Pack cell = Pack::load(cells + i), known = Pack::load(distances + i);
        select(cell < known, source, Pack::load(sources + i)).store(sources + i);
        min(cell, known).store(distances + i);
        const Pack open = min(cell, known) + Pack::load(barriers + i);
        places = select(open < least, place, places);
        least = min(least, open);
      }
      const double key = least.least();
      if (key < best.first) best = {key, first_place(key, least, places)};
    });
    return best;
  }

  Places objects_;
  Index latest_ = 0;
  // By place among `objects_`.
  Vector distances_;
  Vector sources_;
  Vector barriers_;  ///< Infinite within the piece and past the end, else 0.
};

/// From time to time the rows that are left are packed together, so that each pair is measured
/// little more than once.
std::vector<Link> grow_among_rows(const TrainingSet& set) {
  const Measure measure(set.objects().space);
  std::vector<Link> links;
  for (GrowingPiece piece(set.size()); std::ssize(links) + 1 < set.size(); piece.pack()) {
    const TrainingSet part(set, piece.objects());
    const RowTable keys = part.keys();
    for (Index step = std::min(part.size() - 1, part.size() / 8 + width); step > 0; --step) {
      links.push_back(piece.grow(keys));
      links.back().length = measure.distance(links.back().length);
    }
    check_cancelled();
  }
  return links;
}

/// A round of Boruvka's (1926): every piece takes its shortest link. It reads the upper triangle in
/// the order of memory, and offers each pair to both its objects.
void join_to_nearest(const Table& table, DisjointSets& partition, std::vector<Link>& links) {
  constexpr Index run = 16 * width;
  const Index count = table.rows(), padded = count + lanes;
  const double cycles = 0.5 * count * count;
  const Index tasks = task_count(cycles, 8);
  Vector pieces(padded);
  for (Index i = 0; i < count; ++i) pieces[i] = partition.find(i);
  RowMatrix distances(tasks, padded), sources(tasks, padded);
  parallel_for(tasks, cycles, [&](Index task) {
    const auto edge = [&](Index i) {
      return std::lround(count * (1 - std::sqrt(1 - 1.0 * i / tasks)));
    };
    double *const known = &distances(task, 0), *const from = &sources(task, 0);
    const double* const owners = pieces.data();
    std::fill_n(known, padded, infinity);
    alignas(64) double cells[run + lanes];
    for (Index row = edge(task), end = edge(task + 1); row < end; ++row) {
      const Pack piece = pieces[row], source = 1.0 * row;
      const Index start = (row + 1) / lanes * lanes;  // Packs then reload whole from the last row.
      for_each_block({start, count - start}, run, [&](const Range cols) {
        const Index skipped = std::max<Index>(0, row + 1 - cols.first);
        Pack least = infinity, places = 0.0;
        Pack place = Pack::from([&](Index j) { return cols.first + j; });
        least.store(cells);
        table.fill({row, 1}, {cols.first + skipped, cols.count - skipped}, {cells + skipped, run});
        least.store(cells + cols.count);
        for (Index i = cols.first; i < cols.end(); i += lanes, place = place + 1.0 * lanes) {
          const Pack cell = select(abs(Pack::load(owners + i) - piece) < 0.5, Pack(infinity),
                                   Pack::load(cells + (i - cols.first)));
          const Pack earlier = Pack::load(known + i);
          select(cell < earlier, source, Pack::load(from + i)).store(from + i);
          min(cell, earlier).store(known + i);
          places = select(cell < least, place, places);
          least = min(least, cell);
        }
        const double key = least.least(), where = first_place(key, least, places);
        from[row] = key < known[row] ? where : from[row];
        known[row] = std::min(key, known[row]);
      });
    }
  });
  std::vector<Link> shortest(count, {0, 0, infinity});
  for (Index task = 0; task < tasks; ++task) {
    for (std::int32_t i = 0; i < count; ++i) {
      Link& best = shortest[static_cast<Index>(pieces[i])];
      if (distances(task, i) < best.length) {
        best = {i, static_cast<std::int32_t>(sources(task, i)), distances(task, i)};
      }
    }
  }
  for (const Link& link : shortest) {
    if (partition.join(link.from, link.to)) links.push_back(link);
  }
}

/// The shortest link between each two pieces, from one more reading of the upper triangle.
class Contraction {
 public:
  Contraction(const Table& table, DisjointSets& partition)
      : table_(table),
        count_(partition.pieces()),
        pieces_(table.rows()),
        firsts_(count_, -1),
        nexts_(table.rows()),
        lengths_(count_, count_) {
    for (std::int32_t i = 0, found = 0; i < table.rows(); ++i) {
      const Index root = partition.find(i);  // Its earliest member.
      pieces_[i] = root == i ? found++ : pieces_[root];
    }
    for (auto i = static_cast<std::int32_t>(table.rows() - 1); i >= 0; --i) {
      nexts_[i] = std::exchange(firsts_[pieces_[i]], i);
    }
    parallel_blocks(count_, 1, table.rows() * (2 + 0.25 * table.rows() / count_),
                    [&](Range piece) { measure_from(piece.first); });
  }

  /// Appends the links of the pieces' own spanning tree.
  void join(std::vector<Link>& links) const {
    const auto lengths = as_eigen(lengths_);
    const RowMatrix both_ways = lengths.cwiseMin(lengths.transpose());
    const GivenTable table = GivenTable::unchecked(view(both_ways), count_);
    GrowingPiece piece(count_);
    for (Index step = 1; step < count_; ++step) {
      auto [from, to, length] = piece.grow(table);
      if (lengths(from, to) > length) std::swap(from, to);
      links.push_back(among_members({from, to, length}));
    }
  }

 private:
  /// The first pair of objects that makes a link between pieces.
  Link among_members(Link link) const {
    std::int32_t later = firsts_[link.to];
    for (std::int32_t from = firsts_[link.from];; from = nexts_[from]) {
      while (later < from) later = nexts_[later];
      for (std::int32_t to = later; to >= 0; to = nexts_[to]) {
        if (table_.at(from, to) == link.length) return {from, to, link.length};
      }
    }
  }

  /// Of the links from its members to later objects.
  void measure_from(Index piece) {
    const Index size = table_.rows(), first = firsts_[piece] + 1;
    const Scratch<double> nearest(size + width), cells(size + width);
    table_.fill({first - 1, 1}, {first, size - first}, {&nearest[first], 0});
    for (Index row = nexts_[first - 1]; row >= 0; row = nexts_[row]) {
      const Range later{row + 1, size - row - 1};
      table_.fill({row, 1}, later, {cells.data(), 0});
      auto known = RowVector::Map(&nearest[later.first], later.count);
      known = known.cwiseMin(RowVector::Map(cells.data(), later.count));
    }
    double* const lengths = &lengths_(piece, 0);
    std::fill_n(lengths, count_, infinity);
    for (Index i = first; i < size; ++i) {
      lengths[pieces_[i]] = std::min(nearest[i], lengths[pieces_[i]]);
    }
  }

  const Table& table_;
  Index count_;
  Places pieces_;  ///< Of each object.
  Places firsts_;  ///< Each piece's members are a rising list,
  Places nexts_;   ///< that ends in -1.
  Matrix lengths_;
};

/// Boruvka's rounds, until the pieces are few enough for Prim's method to work in the cache.
std::vector<Link> join_given(const Table& table) {
  constexpr Index most_pieces = 768;
  DisjointSets partition(table.rows());
  std::vector<Link> links;
  links.reserve(table.rows());
  do {
    join_to_nearest(table, partition, links);
  } while (partition.pieces() > most_pieces);
  if (partition.pieces() > 1) Contraction(table, partition).join(links);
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
    return join_given(GivenTable::unchecked(pairs, set.size()));
  }
  return grow_among_rows(set);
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
  if (space.is_precomputed()) return join_given(set.table());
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
