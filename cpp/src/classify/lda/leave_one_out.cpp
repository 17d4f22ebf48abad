// Leaving out a row x of class c moves that class's mean, and takes a multiple of d'd, for
// d = x - mean, from the scatter. By Sherman and Morrison, the new distances follow from the old.
#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "classify/decision.hpp"
#include "covary/lda.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

class Downdate {
 public:
  explicit Downdate(const Lda& model)
      : model_(model),
        count_per_weight_(model.moments.count_per_weight()),
        freedom_(model.moments.degrees_of_freedom()),
        between_(model.n_classes(), model.n_classes()) {
    model.mahalanobis(model.means, between_);
    for (const double prior : model.priors) log_priors_.push_back(std::log(prior));
  }

  /// A weight counts copies of its row, and one copy is left out.
  double weight_left_out(double weight) const { return std::min(weight, 1 / count_per_weight_); }

  /// Writes the log posteriors to `scores`, from the row's squared `distances`. Returns false if
  /// the row alone gives some direction its variance, so that the formula would divide by zero.
  bool log_posteriors(const double* distances, Index own, double weight,
                      MatrixView<double> scores) const {
    constexpr double least_share = 1e-6;
    const double removed = weight_left_out(weight) * count_per_weight_;
    const double size = model_.moments.weights[own] * count_per_weight_;
    const bool is_last = size - removed <= least_share * size;
    const double stretch = is_last ? 0 : size / (size - removed);
    const double pull = removed * stretch * (1 - model_.shrinkage[own]) / freedom_;
    const double kept = 1 - pull * distances[own];
    if (kept < least_share) return false;

    const double rescale = is_last ? 1 : (freedom_ - removed) / freedom_;
    for (Index j = 0; j < model_.n_classes(); ++j) {
      const double overlap = (distances[j] + distances[own] - between_(j, own)) / 2;
      const double distance = (distances[j] + pull * overlap * overlap / kept) * rescale;
      scores(j, 0) = log_priors_[j] - distance * (j == own ? stretch * stretch : 1) / 2;
    }
    if (is_last) scores(own, 0) = impossible;
    return true;
  }

 private:
  const Lda& model_;
  double count_per_weight_;
  double freedom_;
  Matrix between_;  ///< Squared distances between the class means.
  Vector log_priors_;
};

}  // namespace

LeaveOneOut lda_leave_one_out(const DataView& data, const LabelView& labels,
                              const LdaOptions& options, Weights weights) {
  const Index rows = data.rows(), classes = labels.classes();
  require_memory(8.0 * rows * (classes + 1), "leave-one-out", "use a sample of the rows");
  const Lda model = fit_lda(data, labels, options, weights);
  LeaveOneOut result{std::vector<std::int32_t>(rows), Matrix(rows, classes)};
  Matrix& distances = result.probabilities;  // Each row is overwritten once it has been used.
  model.mahalanobis(data, distances);
  const Downdate downdate(model);

  const auto refit_without = [&](Index row, MatrixView<double> scores) {
    Vector reduced(rows);
    for (Index i = 0; i < rows; ++i) reduced[i] = weight_of(weights, i);
    reduced[row] -= downdate.weight_left_out(reduced[row]);
    LdaOptions same = options;
    same.priors = model.priors;
    data.visit([&](auto cells) {
      fit_lda(data, labels, same, reduced)
          .predict_log_proba(cells.block(row, 0, 1, cells.cols), scores.transposed());
    });
  };

  constexpr Index block_rows = 64;
  const double cycles = model.underdetermined ? 1.0 * rows * data.cols() : 20.0 * classes;
  parallel_blocks(rows, block_rows, cycles, [&](Range block) {
    const Scratch<double> cells(classes * block_rows);
    const Padded<double> scores{cells.data(), block_rows};
    std::fill_n(scores.data, classes * block_rows, 0.0);
    for (Index i = 0, row = block.first; i < block.count; ++i, ++row) {
      const MatrixView<double> own_scores = scores.at(0, i).view(classes, 1);
      if (model.underdetermined || !downdate.log_posteriors(&distances(row, 0), labels[row],
                                                            weight_of(weights, row), own_scores)) {
        refit_without(row, own_scores);
      }
    }
    record(result, block, scores, model.costs);
  });
  return result;
}

}  // namespace covary
