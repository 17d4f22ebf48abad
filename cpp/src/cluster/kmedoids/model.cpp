#include <numeric>

#include "base/checks.hpp"
#include "covary/kmedoids.hpp"
#include "numeric/distance/table.hpp"

namespace covary {

struct KMedoids::Scorer {
  Scorer(const Objects& medoids, const Places& rows)
      : objects(std::make_unique<Objects>(medoids)), reference(*objects, rows) {}

  std::unique_ptr<Objects> objects;  ///< Stays put when the model moves.
  Reference reference;
};

const KMedoids::Scorer& KMedoids::scorer() const {
  return scorer_.get([&] {
    if (medoids.empty()) fail({"the k-medoids model is not fitted"});
    return Scorer(objects, medoids);
  });
}

double KMedoids::inertia() const {
  return std::accumulate(within.begin(), within.end(), 0.0);
}

void KMedoids::predict(const DataView& data, std::span<std::int32_t> out) const {
  check_output(out.size(), data.rows());
  scorer().reference.for_each_block(data, false, 2, [&](Range rows, Padded<double> cells) {
    for (Index i = 0; i < rows.count; ++i) {
      const double* const row = cells.row(i);
      out[rows.first + i] =
          static_cast<std::int32_t>(std::min_element(row, row + n_clusters()) - row);
    }
  });
}

void KMedoids::transform(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_clusters());
  scorer().reference.for_each_block(data, false, 2, [&](Range rows, Padded<double> cells) {
    out.visit([&](auto target) {
      for (Index i = 0; i < rows.count; ++i) {
        for (Index j = 0; j < n_clusters(); ++j) {
          narrow_into(target(rows.first + i, j), cells.row(i)[j]);
        }
      }
    });
  });
}

double KMedoids::inertia_of(const DataView& data, Weights weights) const {
  check_training_data(data, weights);
  RowVector terms(data.rows());
  scorer().reference.for_each_block(data, false, 2, [&](Range rows, Padded<double> cells) {
    for (Index i = 0; i < rows.count; ++i) {
      terms[rows.first + i] = weight_of(weights, rows.first + i) *
                              *std::min_element(cells.row(i), cells.row(i) + n_clusters());
    }
  });
  return terms.sum();
}

void KMedoids::validate() const {
  objects.validate();
  objects.validate_use(medoids);
  require_intact(objects.count == n_clusters() && std::ssize(within) == n_clusters() &&
                     std::ssize(cluster_weights) == n_clusters() &&
                     centers.rows() == objects.rows.rows() && centers.cols() == objects.rows.cols(),
                 "medoids");
  const auto is_cluster = [&](Index label) { return label >= 0 && label < n_clusters(); };
  require_intact(std::ranges::all_of(labels, is_cluster), "labels");
}

}  // namespace covary
