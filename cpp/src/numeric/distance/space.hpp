// Every metric is one of a few sums, over rows that were prepared for it.
#pragma once

#include "covary/distances.hpp"
#include "numeric/dense.hpp"
#include "numeric/origin.hpp"

namespace covary {

inline constexpr double missing_cell = 1e300;

enum class Sum { squares, sizes, largest, powers, mismatches, jaccard, bray_curtis, gower };

/// The sum gives a key, which orders pairs as their distances do.
struct Measure {
  explicit Measure(const Space& space);

  double distance(double key) const { return factor * (takes_root ? std::sqrt(key) : key); }

  Sum sum;
  double power;
  bool takes_root;
  double factor;
};

bool is_angular(const Space& space);
Space fit_space(const DataView& reference, const Metric& metric);

/// Prepares rows for a space, which it borrows.
class Preparer {
 public:
  explicit Preparer(const Space& space);

  /// Into contiguous rows. Checks the cells, which errors call `name`.
  void write(const DataView& data, Range rows, double* out, std::string_view name = "X") const;

 private:
  void write_block(const DataView& data, Range rows, double* out, std::string_view name) const;

  const Space& space_;
  Origin origin_;
};

Matrix prepare(const Space& space, const DataView& data, std::string_view name = "X");

}  // namespace covary
