// Leaving out a row x of class c moves that class's mean, and takes a multiple of d'd, for
// d = x - mean, from its scatter and from the pooled one. By Sherman and Morrison, the new
// distances and determinants follow from those of one matrix for each class.
#include "base/checks.hpp"
#include "classify/decision.hpp"
#include "classify/qda/covariances.hpp"
#include "classify/training.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

constexpr std::string_view when = " once a row is left out";

/// A class's covariance with the divisors of one observation less, before d'd is taken out.
struct Reduced {
  Reduced() = default;
  Reduced(const ClassCovariances& maker, Index k, bool is_own) {
    const auto blend = maker.blend(k, is_own, 1);
    root = maker.checked_root(k, maker.covariance(k, blend), when);
    log_size = log_determinant(root);
    pull = blend.pooled + is_own * blend.own;
  }

  RowMatrix root;
  double log_size = 0;
  double pull = 0;  ///< What multiplies the change of the scatter.
};

}  // namespace

LeaveOneOut qda_leave_one_out(const DataView& data, const LabelView& labels,
                              const QdaOptions& options, Weights weights) {
  constexpr double least_share = 1e-9;
  const Index classes = labels.classes(), cols = data.cols();
  require_memory(8.0 * data.rows() * (classes + 1), "leave-one-out", "use a sample of the rows");
  const Qda model = fit_qda(data, labels, options, weights);
  const ClassCovariances maker(model, options);
  const RowVector center = product(as_eigen(model.priors), as_eigen(model.means));
  const RowMatrix means = as_eigen(model.means).rowwise() - center;
  std::vector<std::array<Reduced, 2>> reduced(classes);
  for (Index k = 0; k < classes; ++k) {
    if (model.priors[k] > 0) reduced[k] = {Reduced(maker, k, false), Reduced(maker, k, true)};
  }

  LeaveOneOut result{std::vector<std::int32_t>(data.rows()), Matrix(data.rows(), classes)};
  const double cycles = classes * cols * (4 + product_cycles<double>(4.0 * cols));
  for_each_centred_block(data, Origin(view(center)), cycles, [&](Range rows, auto block) {
    RowMatrix scores = RowMatrix::Constant(classes, simd::padded<double>(rows.count), -infinity);
    RowMatrix own_gaps = block;
    for (Index i = 0; i < rows.count; ++i) own_gaps.row(i) -= means.row(labels[rows.first + i]);
    for (Index k = 0; k < classes; ++k) {
      if (model.priors[k] == 0) continue;
      const RowMatrix gaps = block.rowwise() - means.row(k);
      const RowMatrix images[] = {product(gaps, reduced[k][0].root),
                                  product(gaps, reduced[k][1].root)};
      const RowMatrix pulls = product(own_gaps, reduced[k][0].root);
      for (Index i = 0, row = rows.first; i < rows.count; ++i, ++row) {
        // A weight counts copies of its row, and one copy is left out.
        const double removed = std::min(1.0, weight_of(weights, row) * maker.count_per_weight());
        const double size = maker.size(labels[row]);
        const bool is_own = labels[row] == k, is_last = size - removed <= least_share * size;
        if (is_own && is_last) continue;
        const Reduced& base = reduced[k][is_own];
        const auto image = images[is_own].row(i), pulled = is_own ? image : pulls.row(i);
        const double stretch = is_last ? 0 : size / (size - removed);
        const double pull = base.pull * removed * stretch, kept = 1 - pull * pulled.squaredNorm();
        if (kept < least_share) {
          fail(ErrorKind::degenerate, {"the covariance of class ", k, " is singular without row ",
                                       row, "; set pooling, shrinkage or reg_param"});
        }
        const auto blend = maker.blend(k, is_own * removed, removed),
                   whole = maker.blend(k, is_own, 1);
        const double sum = whole.own * maker.size(k) + whole.pooled * data.rows();
        const double scale =
            sum > 0 ? (blend.own * maker.size(k) + blend.pooled * data.rows()) / sum : 1;
        const double square = image.squaredNorm() + pull * std::pow(image.dot(pulled), 2) / kept;
        scores(k, i) =
            std::log(model.priors[k]) - (square * (is_own ? stretch * stretch : 1) / scale +
                                         base.log_size + std::log(kept) + cols * std::log(scale)) /
                                            2;
      }
    }
    record(result, rows, {scores.data(), scores.cols()}, model.costs);
  });
  return result;
}

}  // namespace covary
