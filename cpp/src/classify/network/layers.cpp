#include "classify/network/layers.hpp"

#include "base/checks.hpp"
#include "base/simd_math.hpp"
#include "numeric/softmax.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

template <class T, class Function>
void transform_packs(T* cells, Index count, Function function) {
  for (Index i = 0; i < count; i += lanes<T>)
    function(Pack<T>::load(cells + i), i).store(cells + i);
}

template <class T>
void activate(Activation activation, T* cells, Index count) {
  using P = Pack<T>;
  if (activation == Activation::relu) {  // NaN passes through.
    transform_packs(cells, count, [](P x, Index) { return select(x < T{0}, T{0}, x); });
  } else if (activation == Activation::tanh) {
    transform_packs(cells, count, [](P x, Index) { return simd::tanh(x); });
  } else if (activation == Activation::logistic) {
    transform_packs(cells, count,
                    [](P x, Index) { return fma(simd::tanh(x * T{0.5}), T{0.5}, T{0.5}); });
  }
}

/// Multiplies `errors` by the slopes at which the `outputs`, times `kept`, were made.
template <class T>
void pass_back(Activation activation, const T* outputs, T kept, T* errors, Index count) {
  using P = Pack<T>;
  const auto apply = [&](auto slope) {
    transform_packs(errors, count,
                    [&](P error, Index i) { return slope(error, P::load(outputs + i) * kept); });
  };
  if (activation == Activation::relu) {
    apply([](P error, P y) { return select(P(T{0}) < y, error, T{0}); });
  } else if (activation == Activation::tanh) {
    apply([](P error, P y) { return error * (T{1} - y * y); });
  } else if (activation == Activation::logistic) {
    apply([](P error, P y) { return error * y * (T{1} - y); });
  }
}

/// The same `key` drops the same cells. A counter's hash takes the place of a generator, so that
/// the compiler can vectorise it.
template <class T>
void drop(T* cells, Index count, double share, std::uint64_t key) {
  const auto bar = static_cast<std::uint32_t>(share * 0x1p32);
  const auto offset = static_cast<std::uint32_t>(key), mask = static_cast<std::uint32_t>(key >> 32);
  const T gain = static_cast<T>(1 / (1 - share));
  for (std::uint32_t i = 0, end = static_cast<std::uint32_t>(count); i < end; ++i) {
    std::uint32_t bits = (i + offset) * 0x9e3779b9 ^ mask;
    bits = (bits ^ bits >> 16) * 0x7feb352d;
    bits = (bits ^ bits >> 15) * 0x846ca68b;
    cells[i] *= gain * static_cast<T>(static_cast<std::int32_t>(bits >= bar));
  }
}

/// out(i, j) = cells(j, i), with zeros in the padding.
template <class T>
void transpose(Padded<const T> cells, Index height, Padded<T> out) {
  for (Index j = 0; j < height; j += lanes<T>) {
    for (Index i = 0; i < cells.stride; i += lanes<T>) {
      Pack<T> square[lanes<T>];
      COVARY_UNROLL
      for (Index m = 0; m < lanes<T>; ++m) {
        square[m] = j + m < height ? Pack<T>::load(cells.row(j + m) + i) : T{0};
      }
      simd::transpose(square);
      COVARY_UNROLL
      for (Index m = 0; m < lanes<T>; ++m) square[m].store(out.row(i + m) + j);
    }
  }
}

}  // namespace

Activation activation_named(std::string_view name) {
  constexpr std::array<std::string_view, 4> names{"relu", "tanh", "logistic", "identity"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail({"there is no activation '", name, "'"});
  return Activation(found - names.begin());
}

/// The units of every level for some rows, and then a score for each class.
template <class T>
class Layers<T>::Tile {
 public:
  Tile(const Layers& layers, Index rows)
      : stride(simd::padded<T>(rows)), layers_(layers), cells_(layers.units_ * stride) {}

  Padded<T> level(Index index) const {
    return {&cells_[layers_.first_units_[index] * stride], stride};
  }
  Padded<T> scores() const { return level(layers_.count()); }
  /// With two classes, the first scores 0.
  Padded<T> outputs() const { return scores().at(layers_.classes_ - layers_.sizes_.back(), 0); }

  const Index stride;

 private:
  const Layers& layers_;
  Scratch<T> cells_;
};

template <class T>
Layers<T>::Layers(const Network& model)
    : sizes_(model.sizes.begin(), model.sizes.end()),
      offsets_{0},
      first_units_{0},
      classes_(model.n_classes()),
      activation_(activation_named(model.activation)),
      origin_(model.center, model.factors) {
  for (Index layer = 0; layer < count(); ++layer) {
    offsets_.push_back(offsets_.back() + (sizes_[layer] + 1) * simd::padded<T>(sizes_[layer + 1]));
    first_units_.push_back(first_units_.back() + sizes_[layer] + 1);
  }
  units_ = first_units_.back() + classes_;
}

/// Calls `visit(layer, input, place, padded_place)` for each row of parameters.
template <class T>
template <class Visit>
void Layers<T>::for_each_row(Visit visit) const {
  for (Index layer = 0, place = 0; layer < count(); ++layer) {
    for (Index input = 0; input <= sizes_[layer]; ++input, place += sizes_[layer + 1]) {
      visit(layer, input, place, offsets_[layer] + input * simd::padded<T>(sizes_[layer + 1]));
    }
  }
}

template <class T>
Cells<T> Layers<T>::padded(const Vector& parameters) const {
  Cells<T> result(size());
  if (parameters.empty()) return result;
  for_each_row([&](Index layer, Index, Index place, Index padded) {
    for (Index j = 0; j < sizes_[layer + 1]; ++j)
      result[padded + j] = static_cast<T>(parameters[place + j]);
  });
  return result;
}

template <class T>
Vector Layers<T>::unpadded(const Cells<T>& parameters) const {
  Vector result;
  result.reserve(size());
  for_each_row([&](Index layer, Index, Index, Index padded) {
    result.insert(result.end(), &parameters[padded], &parameters[padded] + sizes_[layer + 1]);
  });
  return result;
}

template <class T>
Cells<T> Layers<T>::decays(const Vector& factors) const {
  Cells<T> result;
  for_each_row([&](Index layer, Index input, Index, Index) {
    const double factor = input == sizes_[layer] ? 0 : layer == 0 ? factors[input] : 1;
    result.insert(result.end(), ceil_div(sizes_[layer + 1], lanes<T>),
                  static_cast<T>(factor * factor));
  });
  return result;
}

template <class T>
void Layers<T>::forward(const T* parameters, const DataView& data, RowSet rows, const Tile& tile,
                        double dropout, std::uint64_t key) const {
  load_lanes(data, rows, {0, sizes_[0]}, origin_, tile.level(0));
  std::fill_n(tile.scores().data, tile.stride, T{0});
  for (Index layer = 0; layer < count(); ++layer) {
    const Index inputs = sizes_[layer], outputs = sizes_[layer + 1];
    const bool is_last = layer + 1 == count();
    const Padded<T> out = is_last ? tile.outputs() : tile.level(layer + 1);
    std::fill_n(tile.level(layer).row(inputs), tile.stride, T{1});
    product_in_runs<T>(weights(parameters, layer).view(inputs + 1, outputs).transposed(),
                       tile.level(layer), tile.stride, out);
    if (is_last) break;
    activate(activation_, out.data, outputs * tile.stride);
    if (dropout > 0)
      drop(out.data, outputs * tile.stride, dropout, Random::stream(key, layer).bits());
  }
}

template <class T>
bool Layers<T>::score(const T* parameters, const DataView& data, RowSet rows,
                      FunctionRef<void(Padded<T>)> finish) const {
  const Tile tile(*this, rows.count);
  forward(parameters, data, rows, tile, 0, 0);
  Pack<T> poison = T{0};  // An activation could hide an infinite cell, so those are checked too.
  for (const auto& [cells, height] :
       {std::pair(tile.level(0), sizes_[0]), std::pair(tile.scores(), classes_)}) {
    for (Index i = 0; i < height * tile.stride; i += lanes<T>) {
      poison = poison | (Pack<T>::load(cells.data + i) - Pack<T>::load(cells.data + i));
    }
  }
  if (poison.sum() != 0) return false;
  finish(tile.scores());
  return true;
}

template <class T>
double Layers<T>::learn(const T* parameters, const Lesson& lesson, RowSet rows, Random& random,
                        T* gradient, Update update) const {
  constexpr T least_error = 1e-12;  // Smaller ones would end as slow subnormal numbers.
  const Tile tile(*this, rows.count), errors(*this, rows.count);
  const Index stride = tile.stride;
  const std::uint64_t key = random.bits();
  forward(parameters, lesson.data, rows, tile, lesson.dropout, key);

  // The error of a score is its probability, less 1 for the true class.
  alignas(64) T sizes[tile_size] = {}, totals[tile_size];
  const Padded<T> scores = errors.scores();
  std::copy_n(tile.scores().data, classes_ * stride, scores.data);
  to_probabilities(scores, classes_, rows.count, false, totals);
  double loss = 0;
  for (Index i = 0; i < rows.count; ++i) {
    const Index label = lesson.labels[rows[i]];
    sizes[i] = static_cast<T>(weight_of(lesson.weights, rows[i]));
    loss += sizes[i] * (totals[i] - tile.scores().row(label)[i]);
    scores.row(label)[i] -= 1;
  }
  for (Index k = 0; k < classes_; ++k) {
    transform_packs(scores.row(k), stride, [&](Pack<T> error, Index i) {
      return select(abs(error) < least_error, T{0}, error * Pack<T>::load(sizes + i));
    });
  }

  for (Index layer = count() - 1; layer >= 0; --layer) {
    const Index inputs = sizes_[layer], outputs = sizes_[layer + 1],
                width = simd::padded<T>(outputs);
    const Padded<T> own = layer + 1 == count() ? errors.outputs() : errors.level(layer + 1);
    const Scratch<T> by_row(stride * width);
    transpose<T>(own, outputs, {by_row.data(), width});
    panel_product<T>(tile.level(layer).view(inputs + 1, rows.count), {by_row.data(), width}, width,
                     {gradient + offsets_[layer], width}, update);
    if (layer == 0) break;
    T* const earlier = errors.level(layer).data;
    panel_product<T>(weights(parameters, layer).view(inputs, outputs), own, stride,
                     {earlier, stride});
    pass_back(activation_, tile.level(layer).data, static_cast<T>(1 - lesson.dropout), earlier,
              inputs * stride);
    if (lesson.dropout > 0)
      drop(earlier, inputs * stride, lesson.dropout, Random::stream(key, layer - 1).bits());
  }
  return loss;
}

template class Layers<float>;
template class Layers<double>;

}  // namespace covary
