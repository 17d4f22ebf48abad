#include "numeric/distance/kd_tree.hpp"

#include <numeric>

namespace covary {
namespace {

constexpr Index leaf = Panels<double>::width;

}  // namespace

KdTree::KdTree(const Matrix& rows, const Measure& measure)
    : measure_(measure),
      cols_(rows.cols()),
      order_(rows.rows()),
      nodes_(2 * ceil_div(rows.rows(), leaf) - 1),
      boxes_(std::ssize(nodes_), 2 * cols_) {
  std::iota(order_.begin(), order_.end(), 0);
  build(rows, 0, {0, ceil_div(rows.rows(), leaf)});
  panels_ = Panels<double>(rows.view(), order_);
}

void KdTree::build(const Matrix& rows, Index node, Range leaves) {
  const auto members = std::span(order_).subspan(
      leaves.first * leaf, std::min(leaves.count * leaf, rows.rows() - leaves.first * leaf));
  double *const low = &boxes_(node, 0), *const high = low + cols_;
  std::fill_n(low, cols_, infinity);
  std::fill_n(high, cols_, -infinity);
  for (const Index row : members) {
    for (Index col = 0; col < cols_; ++col) {
      low[col] = std::min(low[col], rows(row, col));
      high[col] = std::max(high[col], rows(row, col));
    }
  }
  nodes_[node] = {leaves, std::ranges::min(members)};
  if (leaves.count == 1) return;

  Index widest;
  (boxes_.row(node).tail(cols_) - boxes_.row(node).head(cols_)).maxCoeff(&widest);
  const Index half = leaves.count / 2;
  {
    std::vector<Collector::Entry> cells(members.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = {rows(members[i], widest), members[i]};
    }
    std::ranges::nth_element(cells, cells.begin() + half * leaf);
    for (std::size_t i = 0; i < cells.size(); ++i) members[i] = cells[i].second;
  }
  parallel_for(2, 50.0 * members.size(), [&](Index side) {
    side ? build(rows, second_child(node, leaves), {leaves.first + half, leaves.count - half})
         : build(rows, node + 1, {leaves.first, half});
  });
}

Places KdTree::shared_labels(const std::int32_t* labels) const {
  Places shared(nodes_.size());
  for (Index node = std::ssize(nodes_) - 1; node >= 0; --node) {
    const Range leaves = nodes_[node].leaves;
    const Index first = leaves.first * leaf, end = std::min(first + leaf, std::ssize(order_));
    const std::int32_t own = labels[order_[first]];
    const bool is_shared =
        leaves.count > 1 ? shared[node + 1] == own && shared[second_child(node, leaves)] == own
                         : std::all_of(&order_[first], order_.data() + end,
                                       [&](Index row) { return labels[row] == own; });
    shared[node] = is_shared ? own : -2;
  }
  return shared;
}

double KdTree::bound(const double* row, Index node) const {
  const double *const low = &boxes_(node, 0), *const high = low + cols_;
  double key = 0;
  for (Index col = 0; col < cols_; ++col) {
    const double gap = std::min(std::max(row[col], low[col]), high[col]) - row[col];
    key = measure_.sum == Sum::squares ? key + gap * gap
          : measure_.sum == Sum::sizes ? key + std::abs(gap)
                                       : std::max(key, std::abs(gap));
  }
  return key * (1 - 1e-13);  // The kernel rounds differently.
}

Index KdTree::search(const double* row, Collector& collector, const Places& shared) const {
  struct Pending {
    double bound;
    Index node;
  };
  Pending stack[64] = {{0, 0}};
  alignas(64) double keys[leaf];
  Index visited = 0;
  for (Index size = 1; size > 0;) {
    const auto [least, node] = stack[--size];
    const auto [leaves, earliest] = nodes_[node];
    if (!(Collector::Entry(least, earliest) < collector.worst())) continue;
    if (!shared.empty() && shared[node] == collector.label()) continue;
    if (leaves.count > 1) {
      const Pending first{bound(row, node + 1), node + 1};
      const Pending second{bound(row, second_child(node, leaves)), second_child(node, leaves)};
      stack[size++] = first.bound <= second.bound ? second : first;
      stack[size++] = first.bound <= second.bound ? first : second;
      continue;
    }
    ++visited;
    const Index first = leaves.first * leaf;
    panels_.measure(measure_, {row, 1, cols_}, leaves.first, {keys, leaf});
    for_each_within(
        keys, std::min(leaf, std::ssize(order_) - first), [&] { return collector.worst().first; },
        [&](Index lane) { collector.offer(keys[lane], order_[first + lane]); });
  }
  return visited;
}

}  // namespace covary
