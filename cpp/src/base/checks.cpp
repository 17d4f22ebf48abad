#include "base/checks.hpp"

#include <algorithm>
#include <cmath>

namespace covary {

void check_training_data(const DataView& data, Weights weights) {
  if (data.rows() < 1 || data.cols() < 1) {
    fail({"X is empty: it has ", data.rows(), " rows and ", data.cols(), " columns"});
  }
  check_weights(weights, data.rows());
}

void check_weights(Weights weights, Index rows) {
  if (!weights.empty() && std::ssize(weights) != rows) {
    fail({"sample_weight has ", weights.size(), " entries, but X has ", rows, " rows"});
  }
  double total = 0;
  for (Index row = 0; row < std::ssize(weights); ++row) {
    if (!(weights[row] >= 0) || std::isinf(weights[row])) {
      fail({"sample_weight must be finite and not negative, but is ", weights[row], " at row ",
            row});
    }
    total += weights[row];
  }
  if (std::isinf(total)) fail({"the sum of sample_weight overflows; rescale the weights"});
}

void check_some_weight(Weights weights) {
  if (!weights.empty() && std::ranges::none_of(weights, [](double w) { return w > 0; })) {
    fail({"sample_weight is zero for every row; at least one weight must be positive"});
  }
}

void check_labels(const LabelView& labels, Index rows) {
  if (labels.size() != rows) {
    fail({"X and y have inconsistent numbers of samples: ", rows, " and ", labels.size()});
  }
  for (Index row = 0; row < rows; ++row) {
    if (labels[row] < 0 || labels[row] >= labels.classes()) {
      fail({"class codes run from 0 to ", labels.classes() - 1, ", but row ", row, " has ",
            labels[row]});
    }
  }
}

void check_columns(const DataView& data, Index expected, std::string_view name) {
  if (data.cols() != expected) {
    fail({name, " has ", data.cols(), " columns, but the model expects ", expected});
  }
}

void check_output(const OutputView& out, Index rows, Index cols) {
  if (out.rows() != rows || out.cols() != cols) {
    fail({"the output is ", out.rows(), " x ", out.cols(), ", but must be ", rows, " x ", cols});
  }
}

void check_output(std::size_t size, Index rows) {
  if (static_cast<Index>(size) != rows) {
    fail({"the output has ", size, " entries, but X has ", rows, " rows"});
  }
}

void check_at_least(std::string_view name, double value, double least) {
  if (!(value >= least) || std::isinf(value)) {
    fail({name, " must be finite and at least ", least, "; got ", value});
  }
}

void check_count(std::string_view name, Index count, Index cols) {
  if (count < 0 || count > cols) {
    fail({name, "=", count, " must be between 0 and n_features=", cols});
  }
}

void check_ready(const std::string& unready) {
  if (!unready.empty()) {
    fail(ErrorKind::degenerate, {"the model is not fitted yet: ", unready});
  }
}

void check_finite(const DataView& data, std::string_view name) {
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      if (std::isfinite(data(row, col))) continue;
      fail({name, " contains ", std::isnan(data(row, col)) ? "NaN" : "infinity", " at row ", row,
            name == "X" ? ", column " : ", position ", col, "; drop or fill in such cells"});
    }
  }
}

void fail_not_finite(const DataView& data) {
  check_finite(data);
  fail_overflow(data);
}

void fail_overflow(const DataView& data) {
  Index worst_row = 0, worst_col = 0;
  double largest = 0;
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      if (!(std::abs(data(row, col)) > largest)) continue;
      largest = std::abs(data(row, col));
      worst_row = row;
      worst_col = col;
    }
  }
  fail({"the arithmetic overflows: X holds ", data(worst_row, worst_col), " at row ", worst_row,
        ", column ", worst_col, "; rescale the data"});
}

void fail_float32_result() {
  fail({"a result overflows float32; score the rows as float64"});
}

}  // namespace covary
