#include "numeric/graph/graph.hpp"

#include <numeric>

#include "base/fail.hpp"

namespace covary {
namespace {

Index size_of(const Neighbors& graph) {
  return std::ssize(graph.starts) - 1;
}

/// `each_link(add)` must call `add(from, to, length)` for every link, the same way both times.
template <class EachLink>
Neighbors from_links(Index count, EachLink each_link) {
  Neighbors graph{std::vector<Index>(count + 1), {}, {}};
  each_link([&](Index from, Index, double) { ++graph.starts[from + 1]; });
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  graph.indices.resize(graph.starts.back());
  graph.distances.resize(graph.starts.back());
  std::vector<Index> next = graph.starts;
  each_link([&](Index from, Index to, double length) {
    graph.indices[next[from]] = static_cast<std::int32_t>(to);
    graph.distances[next[from]++] = length;
  });
  return graph;
}

void for_each_link(const Neighbors& graph, auto visit) {
  for (Index from = 0; from < size_of(graph); ++from) {
    for (Index i = graph.starts[from]; i < graph.starts[from + 1]; ++i) {
      visit(from, graph.indices[i], graph.distances[i]);
    }
  }
}

}  // namespace

DisjointSets::DisjointSets(Index count) : parents_(count), pieces_(count) {
  std::iota(parents_.begin(), parents_.end(), 0);
}

std::int32_t DisjointSets::find(Index object) {
  while (parents_[object] != object) object = parents_[object] = parents_[parents_[object]];
  return static_cast<std::int32_t>(object);
}

bool DisjointSets::join(Index first, Index second) {
  const std::int32_t a = find(first), b = find(second);
  if (a == b) return false;
  parents_[std::max(a, b)] = std::min(a, b);
  --pieces_;
  return true;
}

/// Boruvka's method: in each round every piece but the largest takes its shortest link to another.
std::vector<Link> joining_links(const TrainingSet& set, const NeighborSearch& search,
                                const Neighbors& neighbors) {
  const Index count = set.size();
  DisjointSets partition(count);
  for_each_link(neighbors, [&](Index from, Index to, double) { partition.join(from, to); });
  std::vector<Link> links;
  while (partition.pieces() > 1) {
    Places labels(count), sizes(count);
    for (Index i = 0; i < count; ++i) ++sizes[labels[i] = partition.find(i)];
    const auto largest = static_cast<std::int32_t>(std::ranges::max_element(sizes) - sizes.begin());
    std::vector<Link> shortest(count, {0, 0, infinity});
    for_each_link(search.find(set, {.count = 1, .labels = labels.data(), .idle = largest}),
                  [&](Index from, std::int32_t to, double length) {
                    Link& best = shortest[labels[from]];
                    if (length < best.length) best = {static_cast<std::int32_t>(from), to, length};
                  });
    const Index pieces = partition.pieces();
    for (const Link& link : shortest) {
      if (partition.join(link.from, link.to)) links.push_back(link);
    }
    if (partition.pieces() == pieces) fail({"the graph's pieces are no finite distance apart"});
  }
  return links;
}

Neighbors with_links(const Neighbors& neighbors, const std::vector<Link>& links) {
  return from_links(size_of(neighbors), [&](auto add) {
    for_each_link(neighbors, add);
    for (const Link& link : links) {
      add(link.from, link.to, link.length);
      add(link.to, link.from, link.length);
    }
  });
}

Neighbors transposed_places(const Neighbors& neighbors) {
  return from_links(size_of(neighbors), [&](auto add) {
    for (Index from = 0; from < size_of(neighbors); ++from) {
      const Index first = neighbors.starts[from];
      for (Index i = first; i < neighbors.starts[from + 1]; ++i) {
        add(neighbors.indices[i], from, static_cast<double>(i - first));
      }
    }
  });
}

Neighbors undirected(const Neighbors& neighbors) {
  const Index count = size_of(neighbors);
  const Neighbors both = from_links(count, [&](auto add) {
    for_each_link(neighbors, [&](Index from, Index to, double length) {
      add(from, to, length);
      add(to, from, length);
    });
  });
  // Turning the lists around sorts them, and brings a link's two copies together.
  return from_links(count, [&](auto add) {
    Places latest(count, -1);
    for_each_link(both, [&](Index from, Index to, double length) {
      if (std::exchange(latest[to], static_cast<std::int32_t>(from)) != from) add(to, from, length);
    });
  });
}

/// Halves the nodes again and again, by breadth-first search from a far end of each part.
Places local_order(const Neighbors& graph, Index run) {
  Places order(size_of(graph)), marks(order.size(), 0), queue;
  std::iota(order.begin(), order.end(), 0);
  std::int32_t stamp = 0;
  for (std::vector<Range> parts{{0, std::ssize(order)}}; !parts.empty();) {
    const Range part = parts.back();
    parts.pop_back();
    const auto nodes = std::span(order).subspan(part.first, part.count);
    ++stamp;
    for (const Index node : nodes) marks[node] = stamp;
    queue.clear();
    // The last node of the search before lies at an end.
    for (std::size_t seed = nodes.size(), head = 0; seed-- > 0;) {
      if (std::exchange(marks[nodes[seed]], 0) == stamp) queue.push_back(nodes[seed]);
      for (; head < queue.size(); ++head) {
        for (Index i = graph.starts[queue[head]]; i < graph.starts[queue[head] + 1]; ++i) {
          if (std::exchange(marks[graph.indices[i]], 0) == stamp) queue.push_back(graph.indices[i]);
        }
      }
    }
    std::ranges::copy(queue, nodes.begin());
    if (part.count <= run) continue;
    check_cancelled();
    const Index half = round_up(part.count / 2, run);
    parts.insert(parts.end(), {{part.first, half}, {part.first + half, part.count - half}});
  }
  return order;
}

Places inverse_of(const Places& order) {
  Places places(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<std::int32_t>(i);
  return places;
}

Neighbors renumbered(const Neighbors& graph, const Places& order) {
  const Places places = inverse_of(order);
  return from_links(size_of(graph), [&](auto add) {
    for_each_link(
        graph, [&](Index from, Index to, double length) { add(places[from], places[to], length); });
  });
}

}  // namespace covary
