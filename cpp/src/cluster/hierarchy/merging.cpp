#include "cluster/hierarchy/merging.hpp"

#include <numeric>
#include <queue>

namespace covary {
namespace {

using Entry = std::pair<double, std::int32_t>;
constexpr Index merges_between_checks = 16;

Places every(Index count) {
  Places all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Collects links, and keeps rounding from putting one below those that it rests on.
class RisingLinks {
 public:
  explicit RisingLinks(Index count) : heights_(count) { links_.reserve(count - 1); }

  bool is_complete() const { return links_.size() + 1 == heights_.size(); }
  void add(std::int32_t kept, std::int32_t gone, double height) {
    heights_[kept] = std::max({height, heights_[kept], heights_[gone]});
    links_.push_back({kept, gone, heights_[kept]});
  }
  std::vector<Link> release() { return std::move(links_); }

 private:
  Vector heights_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Link> merge_along_chains(DistanceRows& clusters, Index count) {
  enum State : char { free, chained, gone };
  std::vector<State> states(count, free);
  std::vector<Nearest> chain;  // Each with its key to the one before.
  RisingLinks links(count);
  for (std::int32_t earliest = 0, merges = 0; !links.is_complete();) {
    while (states[earliest] == gone) ++earliest;
    if (chain.empty()) chain.push_back({infinity, earliest});
    const Nearest last = chain.back(), next = clusters.nearest_to(last.cluster, last.key);
    states[last.cluster] = chained;
    // A pair's key may round differently in its two rows, which must not lead back into the chain.
    if (next.key < last.key && states[next.cluster] == free) {
      chain.push_back(next);
      continue;
    }
    const auto [first, second] = std::minmax({last.cluster, chain.end()[-2].cluster});
    chain.resize(chain.size() - 2);
    clusters.merge(second, first);
    links.add(second, first, clusters.height(last.key));
    states[first] = gone;
    states[second] = free;
    if (++merges % merges_between_checks == 0) check_cancelled();
  }
  return links.release();
}

std::vector<Link> merge_in_rounds(Clusters& clusters, Index count) {
  constexpr Index least_batch = 64, searches_per_merge = 8;
  // A stale cluster has lost its neighbour, and its key is only a bound from below.
  enum State : char { fresh, stale, gone };
  std::vector<State> states(count, fresh);
  std::vector<Nearest> nearest(count);
  Places first_follower(count, -1), next_follower(count), batch = every(count);
  std::vector<Entry> waiting;
  RisingLinks links(count);

  while (!links.is_complete()) {
    check_cancelled();
    clusters.find_nearest(batch, nearest.data());
    for (const std::int32_t one : batch) {
      states[one] = fresh;
      next_follower[one] = std::exchange(first_follower[nearest[one].cluster], one);
    }
    const auto make_stale = [&](std::int32_t one) {
      if (states[one] != fresh) return;
      states[one] = stale;
      waiting.emplace_back(nearest[one].key, one);
    };
    Index merges = 0;
    for (const std::int32_t one : batch) {
      const auto [key, other] = nearest[one];
      if (states[one] != fresh || nearest[other].key < key) continue;
      clusters.merge(one, other);
      links.add(one, other, clusters.height(key));
      ++merges;
      states[other] = gone;
      for (const Index part : {one, other}) {
        for (auto i = std::exchange(first_follower[part], -1); i >= 0; i = next_follower[i]) {
          make_stale(i);
        }
      }
    }
    // When few searches lead to merges, most would be stale again before they are of use.
    std::erase_if(waiting, [&](Entry entry) { return states[entry.second] == gone; });
    const Index size = std::min(std::ssize(waiting), least_batch + searches_per_merge * merges);
    const auto chosen = waiting.end() - size;
    if (chosen > waiting.begin()) std::ranges::nth_element(waiting, chosen, std::greater());
    batch.resize(size);
    std::transform(chosen, waiting.end(), batch.begin(), [](Entry entry) { return entry.second; });
    waiting.erase(chosen, waiting.end());
  }
  return links.release();
}

std::vector<Link> merge_in_order(Clusters& clusters, Index count) {
  constexpr Index most_batch = 16, never = std::numeric_limits<std::int32_t>::max();
  std::vector<Nearest> nearest(count);
  // In merges so far: when each cluster last changed, and when it last sought its neighbour.
  Places changed(count, 0), sought(count, 0), batch = every(count);
  const auto is_later = [](const Entry& a, const Entry& b) {  // With no branch to mispredict.
    return static_cast<bool>((a.first > b.first) | ((a.first >= b.first) & (a.second > b.second)));
  };
  std::priority_queue<Entry, std::vector<Entry>, decltype(is_later)> queue;
  std::vector<Link> links;
  links.reserve(count - 1);
  while (std::ssize(links) + 1 < count) {
    clusters.find_nearest(batch, nearest.data());
    for (const std::int32_t one : batch) {
      sought[one] = static_cast<std::int32_t>(links.size());
      queue.emplace(nearest[one].key, one);
    }
    batch.clear();
    while (!queue.empty() && std::ssize(batch) < most_batch) {
      const auto [key, one] = queue.top();
      const std::int32_t other = nearest[one].cluster;
      const bool is_fresh = changed[one] != never && changed[other] <= sought[one];
      if (is_fresh && !batch.empty()) break;
      queue.pop();
      if (changed[one] == never) continue;
      batch.push_back(one);
      if (!is_fresh) continue;
      // A union that grows twice running is likely to go on, before any stale cluster's turn.
      const bool is_growing = std::max(changed[one], changed[other]) == std::ssize(links);
      clusters.merge(one, other);
      links.push_back({one, other, clusters.height(key)});
      changed[one] = static_cast<std::int32_t>(links.size());
      changed[other] = never;
      if (is_growing || std::ssize(links) + 1 == count) break;
    }
    if (links.size() % merges_between_checks == 0) check_cancelled();
  }
  return links;
}

}  // namespace covary
