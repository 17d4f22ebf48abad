#include "numeric/graph/spanning_tree.hpp"

#include "base/fail.hpp"
#include "base/machine.hpp"
#include "numeric/graph/growing_piece.hpp"
#include "numeric/graph/kd_boruvka.hpp"

namespace covary {
namespace {

/// From time to time the rows that are left are packed together, so that each pair is measured
/// little more than once.
std::vector<Link> grow_among_rows(const TrainingSet& set) {
  const Measure measure(set.objects().space);
  std::vector<Link> links;
  for (GrowingPiece piece(set.size()); std::ssize(links) + 1 < set.size(); piece.pack()) {
    const TrainingSet part(set, piece.objects());
    const RowTable keys = part.keys();
    for (Index step = std::min(part.size() - 1, part.size() / 8 + Table::step); step > 0; --step) {
      links.push_back(piece.grow(keys));
      links.back().length = measure.distance(links.back().length);
    }
    check_cancelled();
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
    return spanning_tree(GivenTable::unchecked(pairs, set.size()));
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
  if (space.is_precomputed()) return spanning_tree(set.table());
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
