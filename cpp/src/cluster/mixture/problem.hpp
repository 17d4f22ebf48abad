#pragma once

#include <memory>

#include "cluster/mixture/expectation.hpp"
#include "covary/lazy.hpp"
#include "numeric/sampling.hpp"

namespace covary {

struct Chunks;
struct ObservedMoments;
struct Sums;

/// The rows that a mixture is fitted to, with what every start needs to know of them.
class MixtureProblem : public WeightedRows {
 public:
  /// Checks the rows.
  MixtureProblem(const DataView& rows, Weights row_weights);
  /// Of rows in chunks. `data` is then their pilot, which the starts use, and only `expect` sees
  /// all.
  explicit MixtureProblem(const Chunks& all);

  /// `labels`, if given, takes the likeliest component of each row in memory.
  Expectation expect(const Gaussians& components, const RowMatrix& roots, bool hard, Gather gather,
                     std::int32_t* labels = nullptr) const;

  Index cols() const { return data.cols(); }
  /// Throws unless the rows, and the memory for `copies` mixtures, allow so many components.
  void check_room(Index components, bool is_full, double copies) const;

  /// A few thousand rows, with each missing cell at its column's mean.
  struct Pilot : Sample {
    Matrix cells;
    RowMatrix standardized;

    WeightedRows weighted() const { return {cells, weights}; }
  };
  const Pilot& pilot() const;

  const Chunks* chunks = nullptr;
  Index usable_rows;  ///< Those of positive weight.
  double n_samples;
  RowVector means;
  RowVector variances;  ///< For a constant column, the mean of the others'.
  std::vector<std::int32_t> constant_columns;

 private:
  void adopt(ObservedMoments moments);

  std::shared_ptr<const Sums> sample_;
  detail::Lazy<Pilot> pilot_;
};

}  // namespace covary
