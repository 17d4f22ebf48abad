// The spanning tree of dissimilarities that are in memory. It reads their upper triangle in order,
// a few times.
#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "numeric/graph/growing_piece.hpp"
#include "numeric/graph/spanning_tree.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = Table::step, lanes = simd::lanes<double>;

/// A round of Boruvka's (1926): every piece takes its shortest link. Each pair is offered to both
/// its objects.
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
      // So each row loads the packs that the last stored.
      const Index start = (row + 1) / lanes * lanes;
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
    for (std::int32_t from = firsts_[link.from]; from >= 0; from = nexts_[from]) {
      while (later >= 0 && later < from) later = nexts_[later];
      for (std::int32_t to = later; to >= 0; to = nexts_[to]) {
        if (table_.at(from, to) == link.length) return {from, to, link.length};
      }
    }
    fail({"the dissimilarities changed while they were being read"});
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

}  // namespace

/// Boruvka's rounds, until the pieces are few enough for Prim's method to work in the cache.
std::vector<Link> spanning_tree(const Table& table) {
  constexpr Index most_pieces = 768;
  // A few large pieces take fewer rounds than it would take to find their links' ends.
  const Index least_pieces = std::min<Index>(16, table.rows() / 64);
  const auto needs_round = [&](Index pieces) {
    return pieces > most_pieces || (pieces > 1 && pieces < least_pieces);
  };
  DisjointSets partition(table.rows());
  std::vector<Link> links;
  links.reserve(table.rows());
  do {
    join_to_nearest(table, partition, links);
  } while (needs_round(partition.pieces()));
  if (partition.pieces() > 1) Contraction(table, partition).join(links);
  return links;
}

}  // namespace covary
