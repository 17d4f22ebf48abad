#include "cluster/kmeans/partition.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {

Partition::Partition(const Problem& problem, Index clusters, Index chunks)
    : problem_(problem),
      labels_(problem.data.rows()),
      chunks_(chunks),
      totals_(clusters, problem.data.cols()),
      weights_(clusters),
      means_(clusters, problem.data.cols()),
      squares_(clusters),
      joined_weights_(clusters),
      joined_squares_(clusters) {}

void Partition::reset(const RowMatrix& anchors, double factor) {
  factor_ = factor;
  anchors_ = anchors;
  origin_.emplace(view(anchors_), std::span(&factor_, 1));
  const Index clusters = anchors.rows();
  parallel_for(chunks(), 1.0 * chunks() * anchors.size(), [&](Index chunk) {
    chunks_[chunk] = {
        {clusters, anchors.cols()}, {clusters, anchors.cols()}, std::vector<char>(clusters, true)};
  });
  if (const KMeans* earlier = problem_.earlier) {
    for (Index j = 0; j < clusters; ++j) {
      chunks_[0].joined.add(j, earlier->cluster_weights[j],
                            (as_eigen(earlier->centers).row(j) - anchors_.row(j)) * factor_,
                            earlier->within_ss[j] * factor_ * factor_);
    }
  }
}

Range Partition::chunk_rows(Index chunk) const {
  return share(problem_.data.rows(), chunks(), chunk, panel_width<float>);
}

void Partition::join(Index chunk, Range rows) {
  chunks_[chunk].joined.add(problem_.data, problem_.weights, rows, &labels_[rows.first], *origin_);
}

Index Partition::move(Index chunk, RowSet rows, const std::int32_t* targets) {
  Chunk& sums = chunks_[chunk];
  const Scratch<std::int32_t> sources(rows.count);
  Index weighted = 0;
  for (Index i = 0; i < rows.count; ++i) {
    sources[i] = std::exchange(labels_[rows[i]], targets[i]);
    sums.changed[sources[i]] = sums.changed[targets[i]] = true;
    weighted += weight_of(problem_.weights, rows[i]) > 0;
  }
  sums.left.add(problem_.data, problem_.weights, rows, sources.data(), *origin_);
  sums.joined.add(problem_.data, problem_.weights, rows, targets, *origin_);
  return weighted;
}

void Partition::total_cluster(Index cluster) {
  totals_.clear(cluster);
  for (const Chunk& chunk : chunks_) totals_.merge(cluster, chunk.joined);
  joined_weights_[cluster] = totals_.weight(cluster);
  joined_squares_[cluster] = totals_.squares(cluster);
  for (const Chunk& chunk : chunks_) totals_.merge(cluster, chunk.left, -1);
  if (totals_.rows(cluster) == 0) joined_weights_[cluster] = 0;

  const double weight = totals_.rows(cluster) > 0 ? std::max(0.0, totals_.weight(cluster)) : 0;
  const auto shift = totals_.sum(cluster) / (weight > 0 ? weight : INFINITY);
  weights_[cluster] = weight;
  means_.row(cluster) = anchors_.row(cluster) + shift * (1 / factor_);
  const bool has_spread = totals_.rows(cluster) > 1 || (problem_.earlier && weight > 0);
  squares_[cluster] =
      has_spread ? std::max(0.0, totals_.squares(cluster) - shift.dot(totals_.sum(cluster))) : 0;
}

void Partition::total_changed_clusters() {
  parallel_blocks(means_.rows(), 4, 0.5 * chunks() * (means_.cols() + 32), [&](Range clusters) {
    for (Index cluster = clusters.first; cluster < clusters.end(); ++cluster) {
      bool changed = false;
      for (Chunk& chunk : chunks_) changed |= std::exchange(chunk.changed[cluster], false) != 0;
      if (changed) total_cluster(cluster);
    }
  });
  if (!std::isfinite(joined_squares_.sum())) fail_not_finite(problem_.data);
}

void Partition::gather() {
  constexpr double most_loss = 1e4;
  total_changed_clusters();
  bool rebuild = joined_squares_.sum() > most_loss * squares_.sum() ||
                 (joined_weights_.array() > most_loss * weights_.array()).any();
  while (rebuild) {
    const double before = joined_squares_.sum();
    reset(RowMatrix(means_), factor_);
    parallel_for(chunks(), 1.0 * problem_.data.rows() * (means_.cols() + 8), [&](Index chunk) {
      for_each_block(chunk_rows(chunk), 1024, [&](Range rows) { join(chunk, rows); });
    });
    total_changed_clusters();
    const double after = joined_squares_.sum();
    rebuild = after > most_loss * squares_.sum() && before > most_loss * after;
  }
}

RowVector Partition::squares_about(const RowMatrix& points) const {
  const RowVector gaps = ((means_ - points) * factor_).rowwise().squaredNorm();
  return squares_ + weights_.cwiseProduct(gaps);
}

double Partition::total_squares() const {
  RowVector middle = RowVector::Zero(means_.cols());
  Index largest;
  weights_.maxCoeff(&largest);
  const auto offset = [&](Index j) { return (means_.row(j) - means_.row(largest)) * factor_; };
  const double weight = weights_.sum();
  for (Index j = 0; j < means_.rows(); ++j) middle += weights_[j] / weight * offset(j);
  double total = squares_.sum();
  for (Index j = 0; j < means_.rows(); ++j) {
    if (weights_[j] > 0) total += weights_[j] * (offset(j) - middle).squaredNorm();
  }
  return total;
}

}  // namespace covary
