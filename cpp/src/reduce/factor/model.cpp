#include <cmath>

#include "covary/factor_model.hpp"
#include "numeric/centred.hpp"
#include "numeric/distributions.hpp"
#include "numeric/row_map.hpp"
#include "reduce/factor/posterior.hpp"

namespace covary {
namespace {

/// Infers the factors of those `rows` whose place among them `needs` it, from their observed cells,
/// and calls `use(inference, lane, place)` for each.
template <class Needs, class Use>
void infer_incomplete(const Posterior& posterior, const DataView& data, Range rows, Needs needs,
                      Use use) {
  Index list[Inference::most_rows];
  for (Index place = 0; place < rows.count;) {
    Index count = 0;
    for (; place < rows.count && count < Inference::most_rows; ++place) {
      if (needs(place)) list[count++] = rows.first + place;
    }
    if (count == 0) return;
    const Inference inference(posterior, data, {list, count}, Inference::Scope::means);
    for (Index lane = 0; lane < count; ++lane) use(inference, lane, list[lane] - rows.first);
  }
}

/// The sum over the factors of weights(factor, col) times the factor's mean.
double combine(MatrixView<const double> weights, Index col, const Inference& inference,
               Index lane) {
  double sum = 0;
  for (Index i = 0; i < weights.rows; ++i) sum += weights(i, col) * inference.means.row(i)[lane];
  return sum;
}

void check_square_fits(Index cols) {
  require_memory(16.0 * cols * cols, "a columns x columns matrix", "work with the components");
}

}  // namespace

struct FactorModel::Forward {
  Posterior posterior;
  RowMatrix turn;  ///< From unrotated scores, as a row, to rotated ones.
  RowMap map;
};
struct FactorModel::Backward : RowMap {};
struct FactorModel::Density : Posterior {};

const FactorModel::Density& FactorModel::density() const {
  check_ready(unready);
  return density_.get(
      [&] { return Density{{mean, as_eigen(unrotated), as_eigen(noise_variance)}}; });
}

Matrix FactorModel::components() const {
  return to_matrix(product(as_eigen(rotation).transpose(), as_eigen(unrotated)));
}

Matrix FactorModel::covariance() const {
  check_ready(unready);
  check_square_fits(n_features());
  Matrix result = cross_products(unrotated.view());
  as_eigen(result).diagonal() += as_eigen(noise_variance);
  return result;
}

Matrix FactorModel::precision() const {
  const Posterior& posterior = density();
  check_square_fits(n_features());
  const RowVector noise = as_eigen(noise_variance);
  Matrix result(n_features(), n_features());
  as_eigen(result).diagonal() = (noise.array() > 0).cast<double>();
  subtract_product(as_eigen(result), posterior.loadings().transpose(), posterior.gains());
  return scaled(std::move(result), standardizing(noise));
}

void FactorModel::transform(const DataView& data, const OutputView& scores) const {
  check_ready(unready);
  check_output(scores, data.rows(), n_components());
  const Forward& forward = forward_.get([&] {
    Posterior posterior(mean, as_eigen(unrotated), as_eigen(noise_variance), bartlett);
    RowMatrix turn = product(as_eigen(rotation), as_eigen(factor_correlation));
    RowMap map(posterior.origin(), product(turn.transpose(), posterior.gains()));
    return Forward{std::move(posterior), std::move(turn), std::move(map)};
  });
  const auto mend = [&]<class T>(Range rows, Padded<T> tile) {
    const auto is_bad = [&](Index place) {
      T poison = 0;
      for (Index j = 0; j < n_components(); ++j) poison += 0 * tile.row(j)[place];
      return poison != 0;
    };
    infer_incomplete(forward.posterior, data, rows, is_bad,
                     [&](const Inference& inference, Index lane, Index place) {
                       for (Index j = 0; j < n_components(); ++j) {
                         narrow_into(tile.row(j)[place],
                                     combine(view(forward.turn), j, inference, lane));
                       }
                     });
  };
  forward.map.for_each_tile(
      data, 1, [&]<class T>(Range rows, Padded<T> tile) { store_lanes<T>(tile, rows, scores); },
      mend);
}

void FactorModel::inverse_transform(const DataView& scores, const OutputView& data) const {
  check_ready(unready);
  const auto make = [&] {
    const Matrix weights = components();
    return Backward{
        {Origin(Vector(n_components())), as_eigen(weights).transpose(), as_eigen(mean)}};
  };
  backward_.get(make).write(scores, data);
}

void FactorModel::log_likelihood(const DataView& data, std::span<double> out) const {
  const Posterior& posterior = density();
  check_columns(data, n_features());
  check_output(out.size(), data.rows());
  parallel_blocks(data.rows(), Inference::most_rows, posterior.cycles(true), [&](Range rows) {
    double* const found = &out[rows.first];
    std::copy_n(Inference(posterior, data, rows, Inference::Scope::complete).log_likelihood,
                rows.count, found);
    infer_incomplete(
        posterior, data, rows, [&](Index place) { return !std::isfinite(found[place]); },
        [&](const Inference& inference, Index lane, Index place) {
          found[place] = inference.log_likelihood[lane];
        });
  });
}

void FactorModel::impute(const DataView& data, const OutputView& out) const {
  const Posterior& posterior = density();
  check_columns(data, n_features());
  check_output(out, data.rows(), n_features());
  parallel_blocks(data.rows(), 4 * Inference::most_rows, posterior.cycles(false), [&](Range rows) {
    out.visit([&]<class T>(MatrixView<T> filled) {
      const auto copy_and_test = [&](Index place) {
        bool complete = true;
        data.visit([&](auto cells) {
          for (Index row = rows.first + place, col = 0; col < cells.cols; ++col) {
            complete &= std::isfinite(filled(row, col) = static_cast<T>(cells(row, col)));
          }
        });
        return !complete;
      };
      const auto fill = [&](const Inference& inference, Index lane, Index place) {
        for (Index col = 0; col < filled.cols; ++col) {
          T& cell = filled(rows.first + place, col);
          if (std::isinf(cell)) fail_float32_result();
          if (!std::isnan(cell)) continue;
          narrow_into(cell, mean[col] + combine(unrotated.view(), col, inference, lane));
        }
      };
      infer_incomplete(posterior, data, rows, copy_and_test, fill);
    });
  });
}

void FactorModel::sample(std::uint64_t seed, const OutputView& out) const {
  constexpr Index block_rows = 64;
  check_ready(unready);
  check_output(out, out.rows(), n_features());
  const Index cols = n_features(), factors = n_components();
  const RowVector deviations = as_eigen(noise_variance).cwiseSqrt();
  parallel_blocks(out.rows(), block_rows, 15.0 * (cols + factors), [&](Range rows) {
    Random random = Random::stream(seed, rows.first);
    RowMatrix draws(rows.count, cols + factors);
    fill_normal(random, {draws.data(), static_cast<std::size_t>(draws.size())});
    RowMatrix cells = draws.leftCols(cols) * deviations.asDiagonal();
    add_product(cells, draws.rightCols(factors), as_eigen(unrotated));
    out.visit([&](auto target) {
      for (Index i = 0; i < rows.count; ++i) {
        for (Index j = 0; j < cols; ++j) {
          narrow_into(target(rows.first + i, j), mean[j] + cells(i, j));
        }
      }
    });
  });
}

void FactorModel::validate() const {
  const Index factors = n_components();
  require_intact(n_features() > 0, "means");
  if (!unready.empty()) return require_intact(factors == 0 && rotation.empty(), "components");
  require_intact(unrotated.cols() == n_features() && factors <= n_features(), "components");
  require_intact(rotation.rows() == factors && rotation.cols() == factors &&
                     factor_correlation.rows() == factors && factor_correlation.cols() == factors,
                 "rotation");
  require_intact(
      noise_variance.size() == mean.size() && (as_eigen(noise_variance).array() >= 0).all(),
      "noise variances");
}

}  // namespace covary
