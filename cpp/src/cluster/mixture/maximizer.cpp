#include "cluster/mixture/maximizer.hpp"

#include <atomic>

#include "base/fail.hpp"

namespace covary {
namespace {

// A variance is that of tied values if it is under these shares of its column's: within the
// components, and over all the rows.
constexpr double tied_within = 1e-20, tied_overall = 1e-30;
constexpr double least_size = 1e-9;  // In observations. Below it a component is empty.

}  // namespace

Maximizer::Maximizer(const MixtureProblem& problem, const Family& family)
    : problem_(&problem), family_(family) {}

/// With the ridge and the floors, and a trace more that keeps a collapsed group's M step finite.
Gaussians Maximizer::lifted(const Gaussians& moments) const {
  Gaussians groups = family_.model.is_diagonal() ? moments.diagonal()
                                                 : Gaussians{moments.weights, moments.means,
                                                             large_copy(moments.covariances)};
  groups.weights = groups.weights.cwiseMax(least_size);
  const RowVector lift = family_.ridge + 1e-4 * tied_within * groups.pooled_variances().array() +
                         1e-10 * tied_overall * problem_->variances.array();
  for (Index k = 0; k < groups.count(); ++k) {
    groups.variances(k) += lift;
    if (floors_.size() > 0) groups.variances(k) += has_floor_.row(k).select(floors_, 0);
  }
  return groups;
}

void Maximizer::mark_ties(const Gaussians& groups, Marks& marks) const {
  const RowVector least =
      tied_within * groups.pooled_variances() + tied_overall * problem_->variances;
  for (Index k = 0; k < groups.count(); ++k) {
    for (Index j = 0; j < groups.cols(); ++j) marks(k, j) |= !(groups.variances(k)[j] > least[j]);
  }
}

/// Among many rows, a handful always lie close to a plane by chance.
void Maximizer::mark_slivers(const Mixture& mixture, const RowVector& sizes, Marks& marks) const {
  constexpr double spare_rows = 6, most_share = 0.1, least_deviation = 0.03;
  const Index side = mixture.components.side();
  const double few = std::min(side + spare_rows, most_share * problem_->n_samples);
  Index largest;
  sizes.maxCoeff(&largest);
  for (Index k = 0; k < sizes.size(); ++k) {
    if (sizes[k] <= least_size) marks.row(k) = true;
    for (Index j = 0; j < marks.cols() && sizes[k] < few && family_.ridge == 0; ++j) {
      const auto sharpness = [&](Index one) { return mixture.roots(one * side + j % side, j); };
      marks(k, j) |= sharpness(k) * least_deviation > sharpness(largest);
    }
  }
}

/// Marks where components collapse. Nothing if that leaves one singular.
std::optional<Maximizer::Mixture> Maximizer::attempt(const Gaussians& moments, Marks& marks) {
  Mixture mixture{lifted(moments), {}};
  Gaussians& groups = mixture.components;
  if (family_.model.has_free_shapes()) mark_ties(groups, marks);
  if (marks.any()) return std::nullopt;
  family_.model.constrain(groups);
  mark_ties(groups, marks);
  if (marks.any()) return std::nullopt;

  const Index side = groups.side(), cols = groups.cols();
  const Index distinct = family_.model.name() == "EEE" ? 1 : groups.count();
  mixture.roots = large_matrix(groups.covariances.rows(), cols);
  std::atomic<bool> is_regular = true;
  parallel_for(distinct, distinct * side * cols * (2 + side / 8.0), [&](Index k) {
    const auto root = inverse_root(groups.covariance(k), &marks(k, 0));
    if (root) mixture.roots.middleRows(k * side, side) = *root;
    if (!root) is_regular = false;
  });
  for (Index k = distinct; k < groups.count(); ++k) {
    mixture.roots.middleRows(k * side, side) = mixture.roots.topRows(side);
    marks.row(k) = marks.row(0);
  }
  if (!is_regular) return std::nullopt;
  mark_slivers(mixture, groups.weights, marks);
  if (family_.equal_proportions) groups.weights.setOnes();
  return mixture;
}

std::optional<Maximizer::Mixture> Maximizer::step(const Gaussians& moments, bool gives_up) {
  const Index count = moments.count(), cols = moments.cols();
  if (has_floor_.size() == 0) has_floor_.setConstant(count, cols, false);
  for (;;) {
    Marks marks = Marks::Constant(count, cols, false);
    auto mixture = attempt(moments, marks);
    if (!(marks && !has_floor_).any()) {
      if (mixture) return mixture;
      // A floor in the marked columns was not enough, so their components get one everywhere.
      for (auto row : marks.rowwise()) row = row.any();
      if (!(marks && !has_floor_).any()) marks = true;
      if (has_floor_.all()) {
        fail(ErrorKind::degenerate, {"the covariances of the ", family_.model.name(),
                                     " model are singular; put the columns on one scale"});
      }
    }
    has_floor_ = has_floor_ || marks;
    if (gives_up && !collapsed().empty()) return std::nullopt;
    // One floor for a column, so that it favours no component where all of them need it.
    const RowVector within = moments.pooled_variances();
    const auto overall = problem_->variances.array();
    const RowVector floors = (within.array() > 1e-20 * overall).select(within, overall) *
                             (count / std::max<double>(problem_->n_samples, count));
    floors_ = floors_.size() == 0
                  ? floors
                  : RowVector((has_floor_ && !marks).colwise().any().select(floors_, floors));
    family_.model = CovarianceModel(family_.model.name());
  }
}

std::vector<std::int32_t> Maximizer::collapsed() const {
  std::vector<std::int32_t> found;
  for (std::int32_t k = 0; k < has_floor_.rows(); ++k) {
    Index count = has_floor_.row(k).count();
    for (const Index col : problem_->constant_columns) count -= has_floor_(k, col);
    if (count > 0) found.push_back(k);
  }
  return found;
}

}  // namespace covary
