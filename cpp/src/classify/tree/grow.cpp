#include "classify/tree/grow.hpp"

#include <atomic>
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>

#include "base/checks.hpp"
#include "base/random.hpp"
#include "classify/tree/split.hpp"

namespace covary {
namespace {

struct Branch;

struct Node {
  std::int32_t col = -1;
  std::int32_t size = 0;
  std::int32_t left = 0;  ///< In its branch. The right child follows.
  std::int32_t first_level = 0;
  std::int32_t levels = 0;
  bool missing_go_left = false;
  double threshold = 0;
  const Branch* graft = nullptr;  ///< If set, that branch's root stands here.
};

/// A part of the tree that one task grows.
struct Branch {
  std::vector<Node> nodes;
  Vector totals;  ///< Nodes x classes.
  Vector levels;

  std::int32_t add(const NodeRows& rows) {
    nodes.push_back({.size = static_cast<std::int32_t>(rows.range.count)});
    totals.insert(totals.end(), rows.totals.begin(), rows.totals.end());
    return static_cast<std::int32_t>(nodes.size() - 1);
  }
};

/// A node that may yet be split.
struct Bud : NodeRows {
  std::int32_t node = 0;
  Index depth = 0;
  std::vector<std::int32_t> columns = {};  ///< Those not known to be constant here.
  Split split = {};
  double gain = 0;
};

template <class Entry>
class Grower {
 public:
  Grower(const TreeSample& sample, const TreeOptions& options)
      : sample_(sample),
        options_(options),
        columns_(sample, draws_few(sample, options)),
        root_(root_of(sample)),
        least_weight_(options.min_weight_fraction_leaf * root_.weight * (1 - 1e-12)),
        finder_(sample, columns_, options, least_weight_) {}

  /// Large nodes share their columns out among the threads. Below them, whole branches are.
  std::deque<Branch> grow() {
    constexpr Index branches_wanted = 24;
    std::deque<Branch> branches(1);
    std::vector<Bud> small;
    const Index most_small = options_.max_leaf_nodes ? 0 : root_.range.count / branches_wanted;
    grow_branch(std::move(root_), branches[0], most_small, small);
    std::ranges::stable_sort(small, std::greater(), [](const Bud& bud) { return bud.range.count; });
    branches.resize(1 + small.size());
    std::atomic<std::size_t> next = 0;  // The largest first, whichever thread is free.
    const double cycles = 50.0 * sample_.rows.count * sample_.data.cols();
    parallel_for(std::ssize(small), cycles, [&](Index) {
      const std::size_t i = next++;
      branches[0].nodes[small[i].node].graft = &branches[i + 1];
      std::vector<Bud> none;
      grow_branch(std::move(small[i]), branches[i + 1], 0, none);
    });
    return branches;
  }

 private:
  static Bud root_of(const TreeSample& sample) {
    Bud root{{{0, sample.rows.count}, Vector(sample.labels.classes())}};
    for (Index i = 0; i < sample.rows.count; ++i) {
      root.totals[sample.labels[sample.rows[i]]] += weight_of(sample.weights, sample.rows[i]);
    }
    root.weight = as_eigen(root.totals).sum();
    root.columns.resize(sample.data.cols());
    std::iota(root.columns.begin(), root.columns.end(), 0);
    return root;
  }

  void grow_branch(Bud first, Branch& branch, Index most_small, std::vector<Bud>& small) {
    const Scratch<std::uint8_t> goes_right(sample_.data.rows());
    const auto gains_less = [](const Bud& a, const Bud& b) { return a.gain < b.gain; };
    std::vector<Bud> open;
    const auto add = [&](Bud& bud) {
      bud.node = branch.add(bud);
      if (!can_split(bud)) return;
      if (bud.range.count <= most_small) return small.push_back(std::move(bud));
      if (!find_split(bud)) return;
      open.push_back(std::move(bud));
      if (options_.max_leaf_nodes) std::ranges::push_heap(open, gains_less);
    };
    add(first);
    for (Index leaves = 1; !open.empty() && leaves != options_.max_leaf_nodes; ++leaves) {
      if (options_.max_leaf_nodes) std::ranges::pop_heap(open, gains_less);
      Bud bud = std::move(open.back());
      open.pop_back();
      branch.nodes[bud.node].left = static_cast<std::int32_t>(branch.nodes.size());
      for (Bud& child : divide(bud, branch, goes_right.data())) add(child);
      if (leaves % 64 == 0) check_cancelled();
    }
  }

  bool can_split(const Bud& bud) const {
    return bud.range.count >= std::max(options_.min_samples_split, 2 * options_.min_samples_leaf) &&
           (options_.max_depth == 0 || bud.depth < options_.max_depth) &&
           bud.weight > 2 * least_weight_ &&
           std::ranges::count_if(bud.totals, [](double total) { return total > 0; }) > 1;
  }

  /// Sorting a column at a node costs about as much as keeping ten in order.
  static bool draws_few(const TreeSample& sample, const TreeOptions& options) {
    return options.max_features > 0 && 10 * options.max_features < sample.data.cols();
  }

  /// Improves the bud's split with `columns`, and sets those that are constant there to -1.
  void search(Bud& bud, std::span<std::int32_t> columns, double perfect) {
    constexpr Index most_parts = 16;
    const double cycles =
        (40 + 4.0 * bud.range.count) * columns.size() * (draws_few(sample_, options_) ? 8 : 1);
    const Index parts = task_count(cycles / 2, std::min(most_parts, std::ssize(columns)));
    const auto improve = [&](Index part, Split& best) {
      const Range own = share(std::ssize(columns), parts, part);
      for (std::int32_t& col : columns.subspan(own.first, own.count)) {
        if (best.score >= perfect) break;
        columns_.demand(col, bud.range);
        if (!finder_.improve(bud, col, best)) col = -1;
      }
    };
    if (parts == 1) return improve(0, bud.split);
    Split found[most_parts];
    parallel_for(parts, cycles, [&](Index part) { improve(part, found[part]); });
    for (Split& split : std::span(found, parts)) {
      if (split.score > bud.split.score + bud.tie()) bud.split = std::move(split);
    }
  }

  bool find_split(Bud& bud) {
    const double perfect = (options_.entropy ? 0 : bud.weight) - bud.tie();
    const Index all = std::ssize(bud.columns);
    Index wanted = options_.max_features ? options_.max_features : all;
    const bool draws = wanted < all;
    Random random = Random::stream(options_.seed, bud.range.first << 32 | bud.range.count);
    for (Index done = 0; wanted > 0 && done < all && bud.split.score < perfect;) {
      const auto chosen = std::span(bud.columns).subspan(done, std::min(wanted, all - done));
      for (Index i = done; draws && i < done + std::ssize(chosen); ++i) {
        std::swap(bud.columns[i], bud.columns[i + random.below(all - i)]);
      }
      search(bud, chosen, perfect);
      done += std::ssize(chosen);
      wanted = std::ranges::count(chosen, -1);  // A constant column does not use up a draw.
    }
    std::erase(bud.columns, -1);
    bud.gain = bud.split.score - purity(bud.totals, options_.entropy);
    const double unit = options_.entropy ? std::numbers::ln2 : 1;
    return bud.split.col >= 0 &&
           bud.gain + 100 * bud.tie() >= options_.min_impurity_decrease * unit * total_weight_;
  }

  /// Writes the bud's rule, and marks the side of each of its rows.
  void apply_split(const Bud& bud, Branch& branch, std::uint8_t* goes_right) const {
    const Split& split = bud.split;
    const Entry* const entries = columns_.entries(split.col) + bud.range.first;
    const auto cell = [&](Index i) { return sample_.data(columns_.row_of(entries[i]), split.col); };
    const auto mark = [&](Range range, bool side) {
      for (Index i = range.first; i < range.end(); ++i)
        goes_right[columns_.row_of(entries[i])] = side;
    };
    Node& node = branch.nodes[bud.node];
    node.col = static_cast<std::int32_t>(split.col);
    mark({0, split.position}, false);
    mark({split.position, bud.range.count - split.position}, true);
    if (split.groups.empty()) {
      mark({bud.range.count - split.missing, split.missing}, !split.missing_go_left);
      const double low = cell(split.position - 1), high = cell(split.position);
      const double middle =
          std::isnan(high) ? std::numeric_limits<double>::max() : low / 2 + high / 2;
      node.threshold = middle >= high || middle < low ? low : middle;
      node.missing_go_left = split.missing_go_left;
      return;
    }
    node.first_level = static_cast<std::int32_t>(branch.levels.size());
    node.threshold = std::numeric_limits<double>::lowest();  // In case only NaN goes left.
    for (const Range group : split.groups) {
      mark(group, false);
      if (std::isnan(cell(group.first))) {
        node.missing_go_left = true;
      } else {
        branch.levels.push_back(cell(group.first));
        ++node.levels;
      }
    }
  }

  std::array<Bud, 2> divide(Bud& bud, Branch& branch, std::uint8_t* goes_right) {
    apply_split(bud, branch, goes_right);
    std::array<Bud, 2> children;
    for (Bud& child : children) child.totals.resize(bud.totals.size());
    for (const Entry entry :
         std::span(columns_.entries(bud.split.col) + bud.range.first, bud.range.count)) {
      const Index row = columns_.row_of(entry);
      Bud& child = children[goes_right[row]];
      child.totals[columns_.class_of(entry)] += weight_of(sample_.weights, row);
      ++child.range.count;
    }
    Bud &left = children[0], &right = children[1];
    left.range.first = bud.range.first;
    right.range.first = left.range.end();
    for (Bud& child : children) {
      child.weight = std::accumulate(child.totals.begin(), child.totals.end(), 0.0);
      child.depth = bud.depth + 1;
    }
    if (bud.split.missing == 0 && bud.split.groups.empty()) {
      branch.nodes[bud.node].missing_go_left = left.weight > right.weight + bud.tie();
    }
    if (!can_split(left) && !can_split(right)) return children;
    columns_.partition(bud.columns, bud.range, goes_right);
    if (can_split(left)) left.columns = bud.columns;
    right.columns = std::move(bud.columns);
    return children;
  }

  const TreeSample& sample_;
  const TreeOptions& options_;
  SortedColumns<Entry> columns_;
  Bud root_;
  double total_weight_ = root_.weight;
  double least_weight_;
  SplitFinder<Entry> finder_;
};

/// Lists the nodes with each left child after its parent.
Tree assemble(const std::deque<Branch>& branches, Index classes, bool entropy) {
  struct Visit {
    const Branch* branch;
    Index node;
    Index parent;  ///< Of a right child.
  };
  Index count = 1;
  for (const Branch& branch : branches) count += std::ssize(branch.nodes) - 1;
  Tree tree;
  tree.columns = tree.rights = tree.sizes = tree.missing_go_left = std::vector(count, -1);
  tree.thresholds = tree.weights = tree.impurities = Vector(count);
  tree.level_starts.resize(count + 1);
  tree.probabilities = Matrix(count, classes);
  std::vector<Visit> stack{{&branches[0], 0, -1}};
  for (std::int32_t i = 0; i < count; ++i) {
    auto [branch, place, parent] = stack.back();
    stack.pop_back();
    if (const Branch* graft = branch->nodes[place].graft) branch = graft, place = 0;
    const Node& node = branch->nodes[place];
    const std::span totals(&branch->totals[place * classes], classes);
    if (parent >= 0) tree.rights[parent] = i;
    tree.columns[i] = node.col;
    tree.thresholds[i] = node.threshold;
    tree.sizes[i] = node.size;
    tree.missing_go_left[i] = node.missing_go_left;
    const auto levels = branch->levels.begin() + node.first_level;
    tree.levels.insert(tree.levels.end(), levels, levels + node.levels);
    tree.level_starts[i + 1] = static_cast<std::int32_t>(tree.levels.size());
    std::ranges::copy(totals, &tree.probabilities(i, 0));
    const double weight = tree.weights[i] = std::accumulate(totals.begin(), totals.end(), 0.0);
    const double mean = purity(totals, entropy) / weight;
    tree.impurities[i] = std::max(0.0, entropy ? -mean / std::numbers::ln2 : 1 - mean);
    if (node.col < 0) continue;
    stack.push_back({branch, node.left + 1, i});
    stack.push_back({branch, node.left, -1});
  }
  return tree;
}

}  // namespace

Tree grow_tree(const TreeSample& sample, const TreeOptions& options) {
  const std::deque<Branch> branches = sample.fits_32_bits()
                                          ? Grower<std::uint32_t>(sample, options).grow()
                                          : Grower<std::uint64_t>(sample, options).grow();
  Tree tree = assemble(branches, sample.labels.classes(), options.entropy);
  tree.cols = sample.data.cols();
  return tree;
}

}  // namespace covary
