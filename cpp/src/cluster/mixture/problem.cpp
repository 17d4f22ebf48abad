#include "cluster/mixture/problem.hpp"

#include "base/checks.hpp"
#include "numeric/moments.hpp"

namespace covary {

MixtureProblem::MixtureProblem(const DataView& rows, Weights row_weights)
    : WeightedRows{rows, row_weights} {
  check_training_data(data, weights);
  check_some_weight(weights);
  usable_rows = data.rows() - std::ranges::count(weights, 0.0);
  ObservedMoments moments = observed_moments(data, weights);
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
    constexpr Index most_rows = 8192;
    Pilot result{representative_rows(data.rows(), weights, most_rows), {}, {}};
    as_eigen(result.weights) *= count_per_weight;
    result.cells = as_eigen(result.Sample::cells(data));
    for (auto row : result.cells.rowwise()) row = row.array().isNaN().select(means, row);
    result.standardized = (result.cells.rowwise() - means) * standardizing(variances).asDiagonal();
    return result;
  });
}

}  // namespace covary
