#include "classify/tree/pruning.hpp"

#include <algorithm>
#include <limits>

namespace covary {

double Pruning::risk(Index node) const {
  return tree_.impurities[node] * tree_.weights[node] / tree_.weights[0];
}

/// A split takes with it every link below that would outlast it.
Pruning::Pruning(const Tree& tree) : tree_(tree), alphas_(tree.n_nodes()) {
  std::vector<std::vector<Link>> heaps;
  for (Index node = tree.n_nodes() - 1; node >= 0; --node) {
    if (tree.columns[node] < 0) {
      heaps.emplace_back();
      continue;
    }
    std::vector<Link> smaller = std::move(heaps.back());
    heaps.pop_back();
    std::vector<Link>& heap = heaps.back();
    if (smaller.size() > heap.size()) std::swap(smaller, heap);
    const auto push = [&](Link link) {
      heap.push_back(link);
      std::ranges::push_heap(heap, {}, &Link::alpha);
    };
    std::ranges::for_each(smaller, push);
    Link own{std::max(0.0, risk(node) - risk(node + 1) - risk(tree.rights[node])), 1};
    for (; !heap.empty() && heap[0].alpha() >= own.alpha(); heap.pop_back()) {
      own = {own.gain + heap[0].gain, own.splits + heap[0].splits};
      std::ranges::pop_heap(heap, {}, &Link::alpha);
    }
    push(own);
    alphas_[node] = own.alpha();
  }
  links_ = std::move(heaps[0]);
  std::ranges::sort(links_, {}, &Link::alpha);
  for (Index node = 0; node < tree.n_nodes(); ++node) {
    if (tree.columns[node] < 0) continue;
    for (const Index child : {node + 1, Index{tree.rights[node]}}) {
      alphas_[child] = std::min(alphas_[child], alphas_[node]);
    }
  }
}

PruningPath Pruning::path() const {
  constexpr double tie = 1e-11;  // Links of one alpha differ by rounding, and make one step.
  PruningPath result{{0}, {0}, {static_cast<std::int32_t>(tree_.n_nodes() / 2 + 1)}, {}, {}};
  for (Index node = 0; node < tree_.n_nodes(); ++node) {
    if (tree_.columns[node] < 0) result.impurities[0] += risk(node);
  }
  for (const Link& link : links_) {
    if (result.alphas.size() == 1 || link.alpha() > result.alphas.back() * (1 + tie)) {
      result.alphas.push_back(0);
      result.impurities.push_back(result.impurities.back());
      result.leaves.push_back(result.leaves.back());
    }
    result.alphas.back() = std::max(link.alpha(), std::numeric_limits<double>::min());
    result.impurities.back() += link.gain;
    result.leaves.back() -= static_cast<std::int32_t>(link.splits);
  }
  return result;
}

Tree Pruning::pruned(double alpha) const {
  std::vector<Index> kept;
  std::vector<std::int32_t> places(tree_.n_nodes(), -1);
  const auto is_split = [&](Index node) {
    return tree_.columns[node] >= 0 && (alpha == 0 || alphas_[node] > alpha);
  };
  places[0] = 0;
  for (Index node = 0; node < tree_.n_nodes(); ++node) {
    if (places[node] < 0) continue;
    places[node] = static_cast<std::int32_t>(kept.size());
    kept.push_back(node);
    if (is_split(node)) places[node + 1] = places[tree_.rights[node]] = 0;
  }

  Tree result;
  result.costs = tree_.costs;
  result.cols = tree_.cols;
  result.ccp_alpha = alpha;
  result.probabilities = Matrix(std::ssize(kept), tree_.n_classes());
  result.level_starts.push_back(0);
  for (const Index node : kept) {
    const bool split = is_split(node);
    std::copy_n(&tree_.probabilities.view()(node, 0), tree_.n_classes(),
                &result.probabilities(places[node], 0));
    result.columns.push_back(split ? tree_.columns[node] : -1);
    result.rights.push_back(split ? places[tree_.rights[node]] : -1);
    result.thresholds.push_back(split ? tree_.thresholds[node] : 0);
    result.missing_go_left.push_back(split && tree_.missing_go_left[node]);
    result.levels.insert(result.levels.end(), tree_.levels.begin() + tree_.level_starts[node],
                         tree_.levels.begin() + tree_.level_starts[node + split]);
    result.level_starts.push_back(static_cast<std::int32_t>(result.levels.size()));
    result.sizes.push_back(tree_.sizes[node]);
    result.weights.push_back(tree_.weights[node]);
    result.impurities.push_back(tree_.impurities[node]);
  }
  return result;
}

}  // namespace covary
