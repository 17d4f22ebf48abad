// A chunk's side of a pass.
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "covary/model_file.hpp"
#include "numeric/moments.hpp"
#include "numeric/nearest.hpp"
#include "numeric/root.hpp"
#include "numeric/sampling.hpp"
#include "reduce/cca/joint.hpp"

namespace covary {
namespace {

/// Each row's squared distance to the nearest mean, times the factor.
Vector squares_to_means(const Question& question, const DataView& data) {
  const Matrix& means = question.groups.means;
  std::vector<std::int32_t> labels(data.rows());
  NearestCenter(as_eigen(means), question.factor).find_all(data, {labels.data()});
  Vector squares(data.rows());
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      squares[row] += std::pow((data(row, col) - means(labels[row], col)) * question.factor, 2);
    }
  }
  return squares;
}

void find_farthest(const Question& question, const Chunk& chunk, Sums& sums) {
  Vector squares = squares_to_means(question, chunk.data);
  for (Index row = 0; row < chunk.data.rows(); ++row) {
    if (weight_of(chunk.weights, row) == 0) squares[row] = -1;
  }
  const auto farthest = std::ranges::max_element(squares);
  sums.cells = gather_rows(chunk.data, {farthest - squares.begin()});
  sums.cell_weights = {*farthest};
}

/// This chunk's part of the sample that one machine would draw from all the rows.
Sample own_sample(const Question& question, const Chunk& chunk) {
  const Index rows = chunk.data.rows();
  if (question.count == 0) return representative_rows(rows, chunk.weights, rows);
  const Vector& all = question.masses;
  if (chunk.number < 0 || chunk.number >= std::ssize(all)) fail({"there is no such chunk"});
  const double before = std::accumulate(all.begin(), all.begin() + chunk.number, 0.0);
  const Stretch stretch{before, before + all[chunk.number],
                        std::accumulate(all.begin(), all.end(), 0.0)};
  if (question.per_square == 0) {
    return rows_within(stretch, rows, chunk.weights, question.count, question.seed);
  }
  Vector masses = squares_to_means(question, chunk.data);
  for (Index row = 0; row < rows; ++row) {
    masses[row] = weight_of(chunk.weights, row) * (1 + question.per_square * masses[row]);
  }
  as_eigen(masses) *= all[chunk.number] / as_eigen(masses).sum();
  Sample sample = rows_within(stretch, rows, masses, question.count, question.seed);
  for (Index i = 0; i < std::ssize(sample.rows); ++i) {
    const Index row = sample.rows[i];
    sample.weights[i] *= masses[row] > 0 ? weight_of(chunk.weights, row) / masses[row] : 0;
  }
  return sample;
}

void draw_sample(const Question& question, const Chunk& chunk, Sums& sums) {
  Sample sample = own_sample(question, chunk);
  sums.cells = gather_rows(chunk.data, sample.rows);
  sums.cell_weights = std::move(sample.weights);
  for (std::int32_t i = 0; i < sums.cells.rows() * sums.cells.cols(); ++i) {
    if (std::isfinite(sums.cells.data()[i])) continue;
    if (!question.takes_missing) fail_not_finite(chunk.data);
    sums.cells.data()[i] = 0;
    sums.gaps.push_back(i);
  }
}

void gather(const Question& question, const Chunk& chunk, Sums& sums) {
  switch (question.task) {
    case Question::column_moments:
      sums.columns = fit_standard_scaler(chunk.data, {}, chunk.weights);
      return;
    case Question::root:
      sums.stays_root = true;
      return chunk.y ? add_joint_rows(sums.moments, chunk.data, *chunk.y, chunk.weights)
                     : add_rows_as_root(sums.moments, chunk.data, chunk.weights);
    case Question::scatter:
      sums.moments = moments_of(chunk.data, chunk.weights, {}, Precision::float64);
      return compact(sums.moments.scatter);
    case Question::pooled_scatter:
      sums.moments = moments_of(chunk.data, chunk.weights, chunk.labels, Precision::float64);
      return compact(sums.moments.scatter);
    case Question::class_moments:
      sums.groups = Groups::of(class_moments(chunk));
      return;
    case Question::expect:
      return answer_expect(question, chunk, sums);
    case Question::assign:
      return answer_assign(question, chunk, sums);
    case Question::farthest:
      return find_farthest(question, chunk, sums);
    case Question::sample:
      return draw_sample(question, chunk, sums);
  }
}

}  // namespace

std::string answer(std::string_view message, const Chunk& chunk) {
  const Question question = ModelFile::from_bytes(message).model<Question>();
  const Index rows = chunk.data.rows();
  check_weights(chunk.weights, rows);
  if (chunk.labels.size() > 0) check_labels(chunk.labels, rows);
  if (chunk.y && chunk.y->rows() != rows) {
    fail({"X and y have inconsistent numbers of samples: ", rows, " and ", chunk.y->rows()});
  }
  Sums sums;
  sums.rows = rows - std::ranges::count(chunk.weights, 0.0);
  sums.totals = {chunk.weights.empty()
                     ? static_cast<double>(rows)
                     : std::accumulate(chunk.weights.begin(), chunk.weights.end(), 0.0)};
  if (sums.rows > 0) {
    check_training_data(chunk.data, {});
    if (!question.groups.means.empty()) check_columns(chunk.data, question.groups.means.cols());
    gather(question, chunk, sums);
  }
  return ModelFile(sums).to_bytes();
}

}  // namespace covary
