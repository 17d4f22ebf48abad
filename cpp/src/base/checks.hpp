// The checks of arguments that every method shares.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "covary/labels.hpp"
#include "covary/matrix.hpp"

namespace covary {

/// `weights` are none, or finite, not negative and one a row.
void check_weights(Weights weights, Index rows);
/// That, and `data` has cells.
void check_training_data(const DataView& data, Weights weights);
/// Some row has a positive weight.
void check_some_weight(Weights weights);
void check_labels(const LabelView& labels, Index rows);
void check_columns(const DataView& data, Index expected, std::string_view name = "X");
void check_output(const OutputView& out, Index rows, Index cols);
void check_output(std::size_t size, Index rows);
void check_at_least(std::string_view name, double value, double least);
/// A count of components is from 0 to `cols`.
void check_count(std::string_view name, Index count, Index cols);
/// Throws a model's reason, if it has one, for not being fitted yet.
void check_ready(const std::string& unready);

/// Throws for the first NaN or infinity in `data`, if any.
void check_finite(const DataView& data, std::string_view name = "X");
/// Kernels notice bad cells for free, as sums that are not finite, and then call this to name the
/// first such cell or, if there is none, the overflow.
[[noreturn]] void fail_not_finite(const DataView& data);
[[noreturn]] void fail_overflow(const DataView& data);

[[noreturn]] void fail_float32_result();

/// Stores a finite result in the caller's float or double.
template <class T>
void narrow_into(T& cell, double value) {
  cell = static_cast<T>(value);
  if (std::is_same_v<T, float> && std::isinf(cell)) fail_float32_result();
}

/// What `rows` of positive weight stand for: their `total` weight, unless that is too small to be a
/// sum of counts.
inline double observations(double total, Index rows) {
  return total < rows ? rows : total;
}

inline double weight_of(Weights weights, Index row) {
  return weights.empty() ? 1 : weights[row];
}

/// For `partial_fit`: rows that do not determine a model yet are kept, with the reason.
template <class Model, class Solve>
void solve_if_determined(Model& model, Solve&& solve) {
  try {
    solve();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::degenerate) throw;
    model.unready = error.what();
  }
}

}  // namespace covary
