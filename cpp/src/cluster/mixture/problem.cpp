#include "cluster/mixture/problem.hpp"

#include "base/checks.hpp"
#include "chunks/messages.hpp"
#include "numeric/missing.hpp"
#include "numeric/moments.hpp"

namespace covary {
namespace {

constexpr Index most_pilot_rows = 8192;

}  // namespace

MixtureProblem::MixtureProblem(const DataView& rows, Weights row_weights)
    : WeightedRows{rows, row_weights} {
  check_training_data(data, weights);
  check_some_weight(weights);
  usable_rows = data.rows() - std::ranges::count(weights, 0.0);
  adopt(observed_moments(data, weights));
}

MixtureProblem::MixtureProblem(const Chunks& all)
    : WeightedRows{MatrixView<const double>()}, chunks(&all) {
  const Sums survey = ask(all, {.task = Question::column_moments});
  const StandardScaler& columns = survey.columns;
  for (Index col = 0; col < columns.n_features(); ++col) {
    if (columns.weights[col] == 0) fail_empty_column(col);
  }
  usable_rows = survey.rows;
  sample_ =
      std::make_shared<Sums>(ask(all, {.task = Question::sample,
                                       .count = usable_rows > most_pilot_rows ? most_pilot_rows : 0,
                                       .masses = survey.totals,
                                       .takes_missing = true}));
  data = sample_->cells;
  weights = sample_->sample_weights();
  adopt({as_eigen(columns.weights), as_eigen(columns.mean), as_eigen(columns.variances),
         survey.total(), observations(survey.total(), usable_rows)});
}

void MixtureProblem::adopt(ObservedMoments moments) {
  n_samples = moments.n_samples;
  count_per_weight = n_samples / moments.total_weight;
  means = std::move(moments.means);
  variances = std::move(moments.variances);

  constexpr double least = 1e-200, most = 1e200;  // Leaves room for the inverse of a small part.
  for (std::int32_t col = 0; col < cols(); ++col) {
    if (variances[col] == 0) {
      constant_columns.push_back(col);
    } else if (variances[col] < least || variances[col] > most) {
      fail({"the arithmetic ", variances[col] < least ? "underflows" : "overflows", ": column ",
            col, " has the variance ", variances[col], "; rescale the data"});
    }
  }
  const Index varying = cols() - std::ssize(constant_columns);
  const double typical = varying > 0 ? variances.sum() / varying : 1;
  for (const Index col : constant_columns) variances[col] = typical;
}

Expectation MixtureProblem::expect(const Gaussians& components, const RowMatrix& roots, bool hard,
                                   Gather gather, std::int32_t* labels) const {
  if (!chunks) return covary::expect(*this, {components, large_copy(roots)}, hard, gather, labels);
  const Sums sums = ask(*chunks, {Question::expect, Groups::of(components), to_matrix(roots), hard,
                                  static_cast<Index>(gather), count_per_weight});
  return {sums.groups.gaussians(), sums.mixture_likelihood, sums.classification_likelihood};
}

void answer_expect(const Question& question, const Chunk& chunk, Sums& sums) {
  const Expectation found = expect({chunk.data, chunk.weights, question.count_per_weight},
                                   {question.groups.gaussians(), as_eigen(question.roots)},
                                   question.hard, Gather(question.gather));
  sums.groups = Groups::of(found.moments);
  sums.mixture_likelihood = found.mixture_likelihood;
  sums.classification_likelihood = found.classification_likelihood;
}

void MixtureProblem::check_room(Index components, bool is_full, double copies) const {
  if (usable_rows < std::max<Index>(components, 2)) {
    fail({"n_samples=", usable_rows, " should be at least 2, and >= n_components=", components,
          usable_rows < data.rows() ? "; rows of zero weight do not count" : ""});
  }
  require_memory(8 * copies * components * cols() * (is_full ? cols() : 1), "the mixture",
                 "use a diagonal covariance model, or fewer columns or components");
}

const MixtureProblem::Pilot& MixtureProblem::pilot() const {
  return pilot_.get([&] {
    Pilot result{representative_rows(data.rows(), weights, most_pilot_rows), {}, {}};
    as_eigen(result.weights) *= count_per_weight;
    result.cells = gather_rows(data, result.rows);
    result.standardized = large_matrix(result.cells.rows(), cols());
    const RowVector factors = standardizing(variances);
    parallel_blocks(result.cells.rows(), 16, 2.0 * cols(), [&](Range part) {
      for (Index i = part.first; i < part.end(); ++i) {
        double* const row = &result.cells(i, 0);
        for (Index j = 0; j < cols(); ++j) row[j] = std::isnan(row[j]) ? means[j] : row[j];
        result.standardized.row(i) = (RowVector::Map(row, cols()) - means).cwiseProduct(factors);
      }
    });
    return result;
  });
}

}  // namespace covary
