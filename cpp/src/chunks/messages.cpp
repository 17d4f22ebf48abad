#include "chunks/messages.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "covary/model_file.hpp"
#include "numeric/root.hpp"

namespace covary {
namespace {

Groups merged(const Groups& first, const Groups& second) {
  if (first.weights.empty()) return second;
  const Index count = first.means.rows();
  if (second.means.rows() != count || second.means.cols() != first.means.cols()) {
    fail({"the chunks differ in their columns or classes"});
  }
  Gaussians both = first.gaussians().with(second.gaussians());
  std::vector<Index> kept;
  for (Index k = 0; k < count; ++k) {
    kept.push_back(first.weights[k] > 0 ? k : count + k);
    if (first.weights[k] > 0) both.absorb(k, count + k);
  }
  if (!both.covariances.allFinite()) fail({"the arithmetic overflows; rescale the data"});
  return Groups::of(both.chosen(kept));
}

Matrix stacked(const Matrix& first, const Matrix& second) {
  if (first.empty()) return second;
  if (first.cols() != second.cols()) fail({"the chunks differ in their columns"});
  Matrix result(first.rows() + second.rows(), first.cols());
  as_eigen(result) << as_eigen(first), as_eigen(second);
  return result;
}

}  // namespace

Weights Sums::sample_weights() const {
  return (as_eigen(cell_weights).array() == 1).all() ? Weights() : Weights(cell_weights);
}

void Sums::merge(const Sums& later) {
  rows += later.rows;
  totals.insert(totals.end(), later.totals.begin(), later.totals.end());
  if (!later.columns.mean.empty()) columns = covary::merge(columns, later.columns);
  stays_root |= later.stays_root;
  if (later.stays_root) {
    merge_as_root(moments, later.moments);
  } else if (!later.moments.empty()) {
    moments.merge(later.moments);
    compact(moments.scatter);
  }
  if (!later.groups.weights.empty()) groups = merged(groups, later.groups);
  mixture_likelihood += later.mixture_likelihood;
  classification_likelihood += later.classification_likelihood;
  beyond += later.beyond;
  if (later.cells.empty()) return;
  for (const Index gap : later.gaps) {
    gaps.push_back(static_cast<std::int32_t>(gap + cells.rows() * cells.cols()));
  }
  cells = stacked(cells, later.cells);
  cell_weights.insert(cell_weights.end(), later.cell_weights.begin(), later.cell_weights.end());
}

std::string merge_answers(std::string_view first, std::string_view second) {
  Sums sums = ModelFile::from_bytes(first).model<Sums>();
  sums.merge(ModelFile::from_bytes(second).model<Sums>());
  return ModelFile(sums).to_bytes();
}

Sums ask(const Chunks& chunks, const Question& question) {
  if (chunks.cols < 1) fail({"X is empty: it has 0 columns"});
  Sums sums = ModelFile::from_bytes(chunks.ask(ModelFile(question).to_bytes())).model<Sums>();
  if (sums.rows == 0) fail({"X has no rows, or sample_weight is zero for all of them"});
  for (const Index gap : sums.gaps) sums.cells.data()[gap] = NAN;
  return sums;
}

}  // namespace covary
