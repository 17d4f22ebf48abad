#include <cmath>
#include <numeric>

#include "classify/decision.hpp"
#include "classify/svm/calibration.hpp"
#include "classify/svm/kernel.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

using simd::Pack;

template <class Visit>
void for_each_pair(Index classes, Visit visit) {
  for (Index first = 0, pair = 0; first < classes; ++first) {
    for (Index second = first + 1; second < classes; ++second) visit(first, second, pair++);
  }
}

std::vector<Index> class_starts(const Svc& model) {
  std::vector<Index> starts{0};
  for (const Index size : model.support_sizes) starts.push_back(starts.back() + size);
  return starts;
}

/// Pairs x columns of `terms`, which have a row for each support vector.
RowMatrix combine(const Svc& model, const RowMatrix& terms) {
  const std::vector<Index> starts = class_starts(model);
  RowMatrix result = RowMatrix::Zero(model.n_pairs(), terms.cols());
  for_each_pair(model.n_classes(), [&](Index first, Index second, Index pair) {
    for (const auto& [own, row] : {std::pair(first, second - 1), std::pair(second, first)}) {
      for (Index i = starts[own]; i < starts[own + 1]; ++i) {
        result.row(pair) += model.multipliers(row, i) * terms.row(i);
      }
    }
  });
  return result;
}

RowMatrix normals_of(const Svc& model) {
  return combine(model, as_eigen(model.support_vectors).rowwise() - as_eigen(model.center));
}

/// The support vectors, ready to score rows in one precision.
template <class T>
class Expansion {
 public:
  static constexpr Index width = panel_width<T>;

  Expansion(const Svc& model, const KernelFunction& function)
      : model_(model),
        function_(function),
        panels_(function, model.support_vectors, Range{0, model.support_vectors.rows()}),
        multipliers_(as_eigen(model.multipliers).template cast<T>()),
        starts_(class_starts(model)) {}

  /// values(pair, i) for a panel of rows. Returns whether all are finite.
  bool apply(const DataView& data, Range rows, Padded<T> values) const {
    const Index classes = model_.n_classes(), others = classes - 1, count = starts_.back();
    const Index stride = simd::padded<T>(rows.count);
    const Scratch<T> memory((data.cols() + 1 + width + classes * others) * stride);
    const Padded<T> panel{memory.data(), stride}, tile = panel.at(data.cols() + 1, 0);
    const Padded<T> sums = tile.at(width, 0);
    if (!function_.load(data, rows, panel)) return false;
    std::fill_n(sums.data, classes * others * stride, T{0});
    for (Index first = 0, k = 0; first < count; first += width) {
      const Index size = std::min(width, count - first);
      if (function_.kind() != KernelFunction::precomputed) {
        function_.evaluate<T>(panels_[first / width], size, panel, stride, tile);
      }
      for (Index i = 0; i < size && function_.kind() == KernelFunction::precomputed; ++i) {
        std::copy_n(panel.row(model_.support[first + i]), stride, tile.row(i));
      }
      for (Index from = first; from < first + size;) {
        while (starts_[k + 1] <= from) ++k;
        const Index end = std::min(starts_[k + 1], first + size);
        panel_product<T>(view(multipliers_).block(0, from, others, end - from),
                         tile.at(from - first, 0), stride, sums.at(k * others, 0), Update::add);
        from = end;
      }
    }
    Pack<T> poison = T{0};
    for_each_pair(classes, [&](Index first, Index second, Index pair) {
      for (Index i = 0; i < stride; i += simd::lanes<T>) {
        const Pack<T> value = Pack<T>::load(sums.row(first * others + second - 1) + i) +
                              Pack<T>::load(sums.row(second * others + first) + i) +
                              static_cast<T>(model_.biases[pair]);
        value.store(values.row(pair) + i);
        poison = poison | (value - value);
      }
    });
    return poison.sum() == 0;
  }

 private:
  const Svc& model_;
  const KernelFunction& function_;
  KernelPanels<T> panels_;
  RowCells<T> multipliers_;
  std::vector<Index> starts_;
};

/// Each class's votes, and with `confidence` under a third of a vote for its summed values.
template <class T>
void count_votes(Padded<const T> values, Index classes, Index rows, bool confidence,
                 Padded<T> out) {
  const Scratch<T> memory(classes * simd::lanes<T>);
  const Padded<T> sums{memory.data(), simd::lanes<T>};
  for (Index i = 0; i < rows; i += simd::lanes<T>) {
    for (Index k = 0; k < classes; ++k) {
      Pack<T>(T{0}).store(out.row(k) + i);
      Pack<T>(T{0}).store(sums.row(k));
    }
    for_each_pair(classes, [&](Index first, Index second, Index pair) {
      const Pack<T> value = Pack<T>::load(values.row(pair) + i);
      const Pack<T> vote = select(value < T{0}, T{0}, T{1});
      vote.add_to(out.row(first) + i);
      (T{1} - vote).add_to(out.row(second) + i);
      if (!confidence) return;
      value.add_to(sums.row(first));
      (value * T{-1}).add_to(sums.row(second));
    });
    for (Index k = 0; k < classes && confidence; ++k) {
      const Pack<T> sum = Pack<T>::load(sums.row(k));
      (sum / fma(abs(sum), T{3}, T{3})).add_to(out.row(k) + i);
    }
  }
}

template <class T>
void to_log_posteriors(const Svc& model, Padded<const T> values, Index rows, Padded<double> out) {
  constexpr Index lanes = simd::lanes<double>;
  const Scratch<double> odds(model.n_pairs() * lanes);
  for (Index i = 0; i < rows; i += lanes) {
    for (Index pair = 0; pair < model.n_pairs(); ++pair) {
      fma(Pack<double>::load(values.row(pair) + i), -model.platt_slopes[pair],
          -model.platt_offsets[pair])
          .store(&odds[pair * lanes]);
    }
    if (model.n_classes() > 2) {
      couple_pairs({odds.data(), lanes}, model.n_classes(), out.at(0, i));
    } else {
      Pack<double>::load(odds.data()).store(out.row(0) + i);
      Pack<double>(0.0).store(out.row(1) + i);
    }
  }
}

}  // namespace

struct Svc::Scorer {
  const Svc& model;
  KernelFunction function;
  std::optional<RowMap> planes;  ///< For the linear kernel.
  bool suits_float;
  detail::Lazy<Expansion<float>> floats = {};
  detail::Lazy<Expansion<double>> doubles = {};

  template <class T>
  const Expansion<T>& expansion() const {
    const auto make = [&] { return Expansion<T>(model, function); };
    if constexpr (std::is_same_v<T, float>) {
      return floats.get(make);
    } else {
      return doubles.get(make);
    }
  }

  /// Calls `finish(rows, values)`, in parallel.
  template <class Finish>
  void for_each_tile(const DataView& data, Finish finish) const {
    if (planes) return planes->for_each_tile(data, 2, finish);
    check_columns(data, model.n_features());
    const auto score = [&]<class T>(Range rows) {
      const Index stride = simd::padded<T>(rows.count);
      const Scratch<T> values(model.n_pairs() * stride);
      if (!expansion<T>().apply(data, rows, {values.data(), stride})) return false;
      finish(rows, Padded<T>{values.data(), stride});
      return true;
    };
    with_precision(suits_float ? data.precision() : Precision::float64, [&]<class T>() {
      expansion<T>();
      const double cycles = data.cols() + model.support.size() * function.cycles<T>();
      parallel_blocks(data.rows(), panel_width<T>, cycles, [&](Range rows) {
        // What overflows in float32 may still be fine in double.
        if (score.template operator()<T>(rows) || score.template operator()<double>(rows)) return;
        fail_not_finite(data);
      });
    });
  }
};

const Svc::Scorer& Svc::scorer() const {
  return scorer_.get([&] {
    if (biases.empty()) fail({"the machine is not fitted"});
    KernelFunction function(kernel, center, support_vectors);
    std::optional<RowMap> planes;
    if (function.kind() == KernelFunction::linear) {
      planes.emplace(Origin(center), normals_of(*this), as_eigen(biases));
    }
    const double size = as_eigen(multipliers).norm() / std::sqrt(n_pairs());
    const bool suits_float = function.float_error() * size < 1e-4;
    return Scorer{*this, std::move(function), std::move(planes), suits_float};
  });
}

Matrix Svc::dual_coef() const {
  return to_matrix(as_eigen(multipliers) * (n_classes() == 2 ? -1 : 1));
}

Vector Svc::intercept() const {
  RowVector result = as_eigen(biases);
  if (kernel.name == "linear") result -= product(as_eigen(center), normals_of(*this).transpose());
  return to_vector(result * (n_classes() == 2 ? -1 : 1));
}

Matrix Svc::coef() const {
  if (kernel.name != "linear") fail({"only the linear kernel has coefficients for the columns"});
  return to_matrix(normals_of(*this) * (n_classes() == 2 ? -1 : 1));
}

void Svc::pair_decisions(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_pairs());
  scorer().for_each_tile(data, [&]<class T>(Range rows, Padded<T> values) {
    for (Index i = 0; i < rows.count && n_classes() == 2; ++i) values.data[i] *= -1;
    store_lanes<T>(values, rows, out);
  });
}

void Svc::decision_function(const DataView& data, const OutputView& out) const {
  if (n_classes() == 2) return pair_decisions(data, out);
  check_output(out, data.rows(), n_classes());
  scorer().for_each_tile(data, [&]<class T>(Range rows, Padded<T> values) {
    const Scratch<T> votes(n_classes() * values.stride);
    count_votes<T>(values, n_classes(), rows.count, true, {votes.data(), values.stride});
    store_lanes<T>({votes.data(), values.stride}, rows, out);
  });
}

void Svc::judge(const DataView& data, const Verdict& verdict) const {
  if (platt_slopes.empty() && verdict.kind != Verdict::choices) {
    fail({"the model has no probabilities; fit it with probability=True"});
  }
  scorer().for_each_tile(data, [&]<class T>(Range rows, Padded<T> values) {
    if (platt_slopes.empty()) {
      const Scratch<T> votes(n_classes() * values.stride);
      count_votes<T>(values, n_classes(), rows.count, break_ties, {votes.data(), values.stride});
      return verdict(rows, Padded<T>{votes.data(), values.stride});
    }
    const Scratch<double> scores(n_classes() * values.stride);
    to_log_posteriors<T>(*this, values, rows.count, {scores.data(), values.stride});
    verdict(rows, Padded<double>{scores.data(), values.stride});
  });
}

void Svc::validate() const {
  const Index classes = n_classes(), count = std::ssize(support);
  const bool is_given = KernelFunction::kind_of(kernel) == KernelFunction::precomputed;
  require_intact(classes >= 2 && n_features() >= 1 && n_pairs() == classes * (classes - 1) / 2 &&
                     std::ranges::min(support_sizes) >= 0 && class_starts(*this).back() == count &&
                     multipliers.rows() == classes - 1 && multipliers.cols() == count,
                 "multipliers");
  const auto is_column = [&](Index row) { return row >= 0 && row < n_features(); };
  require_intact(is_given
                     ? support_vectors.rows() == 0 && std::ranges::all_of(support, is_column)
                     : support_vectors.rows() == count && support_vectors.cols() == n_features(),
                 "support vectors");
  require_intact(platt_slopes.size() == platt_offsets.size() &&
                     (platt_slopes.empty() ? costs.empty() : platt_slopes.size() == biases.size()),
                 "probabilities");
  require_intact(kernel.degree >= 0 && (is_given || kernel.gamma >= 0), "kernel's parameters");
  require_intact_costs(*this);
}

}  // namespace covary
