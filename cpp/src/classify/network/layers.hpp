#pragma once

#include "base/random.hpp"
#include "base/scratch.hpp"
#include "covary/network.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

enum class Activation { relu, tanh, logistic, identity };
Activation activation_named(std::string_view name);

template <class T>
using Cells = detail::AlignedVector<T>;

/// The passes through a network. In the parameters that they take, each row is padded to whole
/// packs. Each row of data has a SIMD lane, so its bits do not depend on the batch.
template <class T>
class Layers {
 public:
  static constexpr Index tile_size = 7 * simd::lanes<T>;

  explicit Layers(const Network& model);

  Index size() const { return offsets_.back(); }
  double cycles_per_row() const { return sizes_[0] + product_cycles<T>(size()) + units_ / 4.0; }
  Cells<T> padded(const Vector& parameters) const;
  Vector unpadded(const Cells<T>& parameters) const;
  /// For each pack of parameters, what its squares count for in the penalty.
  Cells<T> decays(const Vector& factors) const;

  /// Calls `finish(scores)` for a tile of rows, unless a score is not finite.
  bool score(const T* parameters, const DataView& data, RowSet rows,
             FunctionRef<void(Padded<T>)> finish) const;

  struct Lesson {
    DataView data;
    LabelView labels;
    Weights weights;
    double dropout;
  };
  /// Returns the weighted cross-entropy of a tile of rows, and updates `gradient` with its own.
  double learn(const T* parameters, const Lesson& lesson, RowSet rows, Random& random, T* gradient,
               Update update) const;

 private:
  class Tile;
  Index count() const { return std::ssize(sizes_) - 1; }
  Padded<const T> weights(const T* parameters, Index layer) const {
    return {parameters + offsets_[layer], simd::padded<T>(sizes_[layer + 1])};
  }
  template <class Visit>
  void for_each_row(Visit visit) const;
  void forward(const T* parameters, const DataView& data, RowSet rows, const Tile& tile,
               double dropout, std::uint64_t key) const;

  std::vector<Index> sizes_;
  std::vector<Index> offsets_;
  std::vector<Index> first_units_;  ///< Of each level in a tile, where a row of ones follows it.
  Index units_;
  Index classes_;
  Activation activation_;
  Origin origin_;
};

}  // namespace covary
