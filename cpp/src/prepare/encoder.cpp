#include <algorithm>
#include <numeric>

#include "covary/prepare.hpp"
#include "numeric/sort.hpp"
#include "prepare/cells.hpp"

namespace covary {
namespace {

struct Coded {
  TableEncoder::Role role;
  double value;
  double weight = 0;
};

/// The observed cells of positive weight.
struct Column {
  struct Cell {
    double key;
    double weight;
  };

  Column(const DataView& data, Index col, Weights weights) {
    cells.reserve(data.rows());
    data.visit([&](auto all) {
      for (Index row = 0; row < all.rows; ++row) {
        const double cell = all(row, col), weight = weight_of(weights, row);
        if (std::isinf(cell)) fail_infinite(data);
        (std::isnan(cell) ? missing : observed) += weight;
        if (!std::isnan(cell) && weight > 0) cells.push_back({cell, weight});
      }
    });
  }

  void sort() {
    std::vector<Cell> spare(cells.size());
    sort_keyed<Cell>(cells, spare);
  }

  double mean() const {
    double sum = 0;
    for (const Cell& cell : cells)
      sum += cell.weight / observed * (cell.key / 2 - cells[0].key / 2);
    return cells[0].key + sum + sum;
  }

  /// Halves the range that holds it, each time by a partial sort.
  double median() {
    auto first = cells.begin(), end = cells.end();
    const double half = observed / 2, tie = 1e-12 * observed;
    for (double below = 0; end - first > 1;) {
      const auto middle = first + (end - first) / 2;
      std::ranges::nth_element(first, middle, end, {}, &Cell::key);
      double weight = below;
      for (auto cell = first; cell < middle; ++cell) weight += cell->weight;
      if (std::abs(weight - half) <= tie) {
        return std::midpoint(std::ranges::max_element(first, middle, {}, &Cell::key)->key,
                             middle->key);
      }
      weight > half ? void(end = middle) : void((first = middle, below = weight));
    }
    return first->key;
  }

  std::vector<Cell> cells;
  double observed = 0, missing = 0;
};

std::vector<Coded> encode_numbers(Column& column, const EncoderOptions& options) {
  const auto differs = [&](const Column::Cell& cell) { return cell.key != column.cells[0].key; };
  std::vector<Coded> outputs;
  if (!options.drop_constant || std::ranges::any_of(column.cells, differs)) {
    outputs.push_back({TableEncoder::number, column.cells.empty()      ? 0
                                             : options.fills_with_mean ? column.mean()
                                                                       : column.median()});
  }
  if (options.add_indicator && column.missing > 0 && column.observed > 0) {
    outputs.push_back({TableEncoder::missing, 0});
  }
  return outputs;
}

std::vector<Coded> encode_categories(Column& column, const EncoderOptions& options) {
  column.sort();
  std::vector<Coded> outputs;
  for (const auto& [key, weight] : column.cells) {
    if (outputs.empty() || outputs.back().value != key)
      outputs.push_back({TableEncoder::category, key});
    outputs.back().weight += weight;
  }
  if (column.missing > 0) outputs.push_back({TableEncoder::missing, 0, column.missing});
  std::ranges::stable_sort(outputs, std::greater(), &Coded::weight);
  if (outputs.size() == 2 || (outputs.size() == 1 && options.drop_constant))
    outputs.erase(outputs.begin());
  const double least = options.min_share * (column.observed + column.missing);
  std::erase_if(outputs, [&](const Coded& output) { return output.weight < least; });
  outputs.resize(std::min(std::ssize(outputs), options.max_categories));
  std::ranges::sort(outputs, {}, [](const Coded& one) { return std::pair(one.role, one.value); });
  return outputs;
}

}  // namespace

TableEncoder fit_table_encoder(const DataView& data, const EncoderOptions& options,
                               Weights weights) {
  check_training_data(data, weights);
  check_some_weight(weights);
  check_at_least("max_categories", options.max_categories, 1);
  std::vector<char> is_categorical(data.cols());
  for (const Index col : options.categorical) {
    if (col < 0 || col >= data.cols()) {
      fail({"categorical_features lists ", col, ", but X has ", data.cols(), " columns"});
    }
    is_categorical[col] = true;
  }
  TableEncoder model;
  model.missing_shares.resize(data.cols());
  std::vector<std::vector<Coded>> outputs(data.cols());
  parallel_for(data.cols(), 20.0 * data.rows() * data.cols(), [&](Index col) {
    Column column(data, col, weights);
    model.missing_shares[col] = column.missing / (column.missing + column.observed);
    outputs[col] = (is_categorical[col] ? encode_categories : encode_numbers)(column, options);
  });
  for (std::int32_t col = 0; col < data.cols(); ++col) {
    for (const Coded& output : outputs[col]) {
      model.sources.push_back(col);
      model.roles.push_back(output.role);
      model.values.push_back(output.value);
    }
  }
  if (model.sources.empty()) {
    fail(ErrorKind::degenerate, {"no column is left: over n_samples=", data.rows(),
                                 ", each is constant, empty or of rare categories"});
  }
  return model;
}

struct TableEncoder::Scorer : Origin {};

void TableEncoder::transform(const DataView& data, const OutputView& out) const {
  if (sources.empty()) fail({"the encoder is not fitted"});
  check_columns(data, n_features());
  check_output(out, data.rows(), n_components());
  const Origin& origin = scorer_.get([&] { return Scorer{Origin(Vector(n_features()))}; });
  for_each_lane_tile(data, origin, n_components(), [&]<class T>(Range rows, Padded<T> tile) {
    using Pack = simd::Pack<T>;
    const Scratch<T> coded(n_components() * tile.stride);
    for (Index j = 0; j < n_components(); ++j) {
      T value;
      narrow_into(value, values[j]);
      for (Index i = 0; i < rows.count; i += simd::lanes<T>) {
        const Pack cell = Pack::load(tile.row(sources[j]) + i);
        const Pack is_there = cell < std::numeric_limits<T>::infinity();
        const Pack is_other = (cell < value) | (Pack(value) < cell);
        const Pack result = roles[j] == number ? select(is_there, cell, value)
                            : roles[j] == missing
                                ? select(is_there, T{0}, T{1})
                                : select(is_there, select(is_other, T{0}, T{1}), T{0});
        result.store(&coded[j * tile.stride + i]);
      }
    }
    store_lanes<T>({coded.data(), tile.stride}, rows, out);
  });
}

void TableEncoder::validate() const {
  const auto is_column = [&](Index col) { return col >= 0 && col < n_features(); };
  const auto is_role = [](Index role) { return role >= number && role <= missing; };
  require_intact(!sources.empty() && roles.size() == sources.size() &&
                     values.size() == sources.size() && std::ranges::all_of(sources, is_column) &&
                     std::ranges::all_of(roles, is_role),
                 "outputs");
}

}  // namespace covary
