#include "numeric/graph/paths.hpp"

#include <numeric>

#include "base/scratch.hpp"

namespace covary {
namespace {

/// A heap of nodes by length, with four children to a parent.
class Frontier {
 public:
  explicit Frontier(Index nodes) : heap_(nodes), places_(nodes) {
    std::fill_n(places_.data(), nodes, -1);
  }

  bool empty() const { return size_ == 0; }

  /// Adds the node, or lowers its length.
  void lower(std::int32_t node, double length) {
    Index place = places_[node] < 0 ? size_++ : places_[node];
    for (; place > 0 && heap_[(place - 1) / 4].length > length; place = (place - 1) / 4) {
      put(place, heap_[(place - 1) / 4]);
    }
    put(place, {length, node});
  }

  std::int32_t take() {
    const std::int32_t nearest = heap_[0].node;
    const Index size = --size_;
    const Entry last = heap_[size];
    if (size == 0) return nearest;
    Index place = 0;
    for (Index first = 1; first < size; first = 4 * place + 1) {
      const auto nearer = [&](Index a, Index b) {
        return b = std::min(b, size - 1), heap_[b].length < heap_[a].length ? b : a;
      };
      const Index child =
          nearer(nearer(first, first + 1), nearer(std::min(first + 2, size - 1), first + 3));
      if (heap_[child].length >= last.length) break;
      put(std::exchange(place, child), heap_[child]);
    }
    put(place, last);
    return nearest;
  }

 private:
  struct Entry {
    double length;
    std::int32_t node;
  };

  void put(Index place, Entry entry) {
    heap_[place] = entry;
    places_[entry.node] = static_cast<std::int32_t>(place);
  }

  Scratch<Entry> heap_;
  Scratch<std::int32_t> places_;
  Index size_ = 0;
};

/// Takes the best that the node's neighbours offer. Returns whether any search gained.
bool relax(const Neighbors& graph, Index node, double* lengths) {
  using Pack = simd::Pack<double>;
  constexpr Index packs = 8, width = packs * simd::lanes<double>;
  Pack gained = 0.0;
  for (double* lanes = lengths; lanes < lengths + path_lanes; lanes += width) {
    double* const own = lanes + node * path_lanes;
    Pack best[packs];
    COVARY_UNROLL
    for (Index j = 0; j < packs; ++j) best[j] = Pack::load(own + j * simd::lanes<double>);
    for (Index i = graph.starts[node]; i < graph.starts[node + 1]; ++i) {
      const double* const theirs = lanes + graph.indices[i] * path_lanes;
      const Pack length = graph.distances[i];
      COVARY_UNROLL
      for (Index j = 0; j < packs; ++j) {
        best[j] = min(best[j], Pack::load(theirs + j * simd::lanes<double>) + length);
      }
    }
    COVARY_UNROLL
    for (Index j = 0; j < packs; ++j) {
      gained = gained | (best[j] < Pack::load(own + j * simd::lanes<double>));
      best[j].store(own + j * simd::lanes<double>);
    }
  }
  return (gained & Pack(1.0)).sum() > 0;
}

}  // namespace

Index shortest_paths(const Neighbors& graph, std::span<double> lengths, std::int32_t* order) {
  Frontier frontier(std::ssize(lengths));
  for (std::int32_t node = 0; node < std::ssize(lengths); ++node) {
    if (lengths[node] < infinity) frontier.lower(node, lengths[node]);
  }
  std::int32_t node = 0;
  while (!frontier.empty()) {
    node = frontier.take();
    if (order) *order++ = node;
    for (Index i = graph.starts[node]; i < graph.starts[node + 1]; ++i) {
      const double length = lengths[node] + graph.distances[i];
      if (length < lengths[graph.indices[i]]) {
        frontier.lower(graph.indices[i], lengths[graph.indices[i]] = length);
      }
    }
  }
  return node;
}

void shortest_paths(const Neighbors& graph, const Places& sources, double* lengths) {
  const Index count = std::ssize(graph.starts) - 1;
  const Scratch<double> nearest(count);
  const Scratch<std::int32_t> nodes(count);
  const Scratch<bool> is_stale(count);
  const std::span order(nodes.data(), count);
  std::fill_n(nearest.data(), count, infinity);
  std::iota(order.begin(), order.end(), 0);
  std::fill_n(is_stale.data(), count, true);
  for (const Index source : sources) nearest[source] = 0;
  shortest_paths(graph, std::span(nearest.data(), count), order.data());
  for (bool changed = true; std::exchange(changed, false); std::ranges::reverse(order)) {
    check_cancelled();
    for (const Index node : order) {
      if (!std::exchange(is_stale[node], false) || !relax(graph, node, lengths)) continue;
      for (Index i = graph.starts[node]; i < graph.starts[node + 1]; ++i) {
        is_stale[graph.indices[i]] = true;
      }
      changed = true;
    }
  }
}

}  // namespace covary
