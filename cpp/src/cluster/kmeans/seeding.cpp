#include "cluster/kmeans/seeding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/nearest.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<float>;
using Floats = RowCells<float>;
constexpr Index lanes = simd::lanes<float>;
constexpr Index panel = panel_width<float>;

Index sample_size(Index clusters) {
  return 384 + 48 * clusters;
}

struct Sample {
  std::vector<Index> rows;
  Vector weights;
};

/// One row from each of `size` stretches of equal mass, weighted to stand for the whole.
template <class Mass>
Sample stratified_sample(const Problem& problem, Index size, Mass mass_of, Random& random) {
  double total = 0;
  for (Index row = 0; row < problem.data.rows(); ++row) total += mass_of(row);
  Sample sample;
  double passed = 0, target = random.uniform() * total / size;
  for (Index row = 0; row < problem.data.rows() && std::ssize(sample.rows) < size; ++row) {
    const double mass = mass_of(row);
    for (passed += mass; target < passed && std::ssize(sample.rows) < size;) {
      sample.rows.push_back(row);
      sample.weights.push_back(weight_of(problem.weights, row) / mass);
      target = (std::ssize(sample.rows) + random.uniform()) * total / size;
    }
  }
  return sample;
}

Sample uniform_sample(Index rows, Index size, Random& random) {
  Sample sample{std::vector<Index>(size), Vector(size, 1.0)};
  for (Index i = 0; i < size; ++i) {
    sample.rows[i] = std::min(rows - 1, static_cast<Index>((i + random.uniform()) * rows / size));
  }
  return sample;
}

Sample all_rows(const Problem& problem) {
  Sample sample;
  sample.rows.reserve(problem.data.rows());
  sample.weights.reserve(problem.data.rows());
  for (Index row = 0; row < problem.data.rows(); ++row) {
    if (weight_of(problem.weights, row) == 0) continue;
    sample.rows.push_back(row);
    sample.weights.push_back(weight_of(problem.weights, row));
  }
  return sample;
}

/// The sample in float32, a panel of rows at a time, with each row's distance to the nearest seed.
class Seeder {
 public:
  Seeder(const DataView& data, Sample sample)
      : data_(data),
        rows_(std::move(sample.rows)),
        panels_(ceil_div(std::ssize(rows_), panel)),
        cells_(panels_ * panel * data.cols()),
        weights_(Eigen::RowVectorXf::Zero(panels_ * panel)),
        lengths_(data.cols() >= least_cols_for_products ? panels_ * panel : 0),
        nearest_(Eigen::RowVectorXf::Constant(panels_ * panel, far)),
        cumulative_(panels_) {
    const auto weights = as_eigen(sample.weights);
    weights_.head(weights.size()) = (weights * (1 / weights.maxCoeff())).cast<float>();
    load();
  }

  Seeds run(Index clusters, KMeansSeeding seeding, Random& random) {
    by_distance_ = seeding == KMeansSeeding::greedy_plus_plus;
    const Index most_trials = by_distance_ ? 4 + static_cast<Index>(2 * std::log(clusters)) : 1;
    candidates_.resize(most_trials, data_.cols());
    squares_.resize(panels_ * most_trials, panel);
    masses_.resize(panels_, most_trials);
    std::vector<Index> places(most_trials);
    Seeds seeds{RowMatrix(clusters, data_.cols()), 0};

    for (Index part = 0; part < panels_; ++part) {
      cumulative_[part] =
          (part ? cumulative_[part - 1] : 0) + weights_.segment<panel>(part * panel).sum();
    }
    for (Index cluster = 0; cluster < clusters; ++cluster) {
      const Index trials = cluster == 0 ? 1 : most_trials;
      for (Index trial = 0; trial < trials; ++trial) {
        const Index place = places[trial] = draw(random, cluster == 0);
        const float* cells = tile(place / panel).data + place % panel;
        for (Index col = 0; col < data_.cols(); ++col) candidates_(trial, col) = cells[col * panel];
      }
      const Index best = best_candidate(std::span(places).first(trials));
      accept(best, trials);
      for (Index col = 0; col < data_.cols(); ++col) {
        seeds.centers(cluster, col) = data_(rows_[places[best]], col);
      }
    }
    seeds.reach = std::sqrt(nearest_.head(std::ssize(rows_)).maxCoeff()) / factor_;
    return seeds;
  }

 private:
  static constexpr float far = 1e30f;  ///< Caps squared distances, so that their sums stay finite.

  static constexpr Index least_cols_for_products = 48;

  Padded<float> tile(Index part) const { return {&cells_[part * panel * data_.cols()], panel}; }

  void load() {
    // A few rows give a centre and a scale that are good enough for float32.
    constexpr Index few = 8;
    RowMatrix pilot(few, data_.cols());
    for (Index i = 0; i < few; ++i) {
      const Index row = rows_[i * std::ssize(rows_) / few];
      for (Index col = 0; col < data_.cols(); ++col) pilot(i, col) = data_(row, col);
    }
    factor_ = NearestCenter::factor_for(pilot);
    const RowVector center = (pilot / few).colwise().sum();
    const Origin origin(view(center), {&factor_, 1});
    parallel_for(panels_, 1.0 * panels_ * panel * data_.cols(), [&](Index part) {
      const RowSet rows(&rows_[part * panel], std::min(panel, std::ssize(rows_) - part * panel));
      if (rows.count < panel) std::fill_n(tile(part).data, panel * data_.cols(), 0.0f);
      load_lanes(data_, rows, {0, data_.cols()}, origin, tile(part));
      for (Index i = 0; i < panel && lengths_.size() > 0; i += lanes) {
        squared_lengths(tile(part).at(0, i), data_.cols()).store(&lengths_[part * panel + i]);
      }
    });
  }

  Pack mass(Pack weight, Pack square) const {
    return by_distance_ ? weight * square : select(Pack(0.0f) < square, weight, 0.0f);
  }

  /// A place in the sample, with probability in proportion to its mass.
  Index draw(Random& random, bool by_weight) const {
    double target = random.uniform() * cumulative_.back();
    const Index part = std::min<Index>(
        panels_ - 1, std::ranges::upper_bound(cumulative_, target) - cumulative_.begin());
    if (part > 0) target -= cumulative_[part - 1];
    float masses[panel];
    for (Index i = 0; i < panel; i += lanes) {
      const Pack weight = Pack::load(&weights_[part * panel + i]);
      (by_weight ? weight : mass(weight, Pack::load(&nearest_[part * panel + i])))
          .store(masses + i);
    }
    Index last = 0;
    for (Index i = 0; i < panel && target >= 0; ++i) {
      if (masses[i] > 0) last = i;
      target -= masses[i];
    }
    return part * panel + last;
  }

  /// The squared distances of a panel's rows to the candidates at `places`. Products take half the
  /// arithmetic of differences, but cancel the digits of a pair that is near.
  void measure(Index part, std::span<const Index> places, Padded<float> squares) const {
    constexpr float least_share = 0x1p-7f;
    const auto candidates = view(candidates_.topRows(places.size()));
    const auto by_differences = [&](Index first, Index count) {
      panel_product<float>(candidates.block(first, 0, count, candidates.cols), tile(part), panel,
                           squares.at(first, 0), Update::assign, Term::squared_difference);
    };
    if (lengths_.size() == 0) return by_differences(0, candidates.rows);
    product_in_runs<float>(candidates, tile(part), panel, squares);
    for (Index trial = 0; trial < candidates.rows; ++trial) {
      std::uint32_t sound = (1 << lanes) - 1;
      for (Index i = 0; i < panel; i += lanes) {
        const Pack lengths = Pack::load(&lengths_[part * panel + i]) + lengths_[places[trial]];
        const Pack square = fma(Pack::load(squares.row(trial) + i), -2.0f, lengths);
        square.store(squares.row(trial) + i);
        sound &= bits_at_most(Pack(0.0f), fma(lengths, -least_share, square));
      }
      if (sound != (1 << lanes) - 1) by_differences(trial, 1);
    }
  }

  /// The candidate that leaves the least mass; the first, of those that tie to rounding.
  Index best_candidate(std::span<const Index> places) {
    const Index trials = std::ssize(places);
    const double cycles = trials * (8 + product_cycles<float>(2.0 * panel * data_.cols()));
    parallel_blocks(panels_, 1, cycles, [&](Range one) {
      const Index part = one.first;
      const Padded<float> squares{&squares_(part * trials, 0), panel};
      measure(part, places, squares);
      for (Index trial = 0; trial < trials; ++trial) {
        Pack total = 0.0f;
        for (Index i = 0; i < panel; i += lanes) {
          const Pack earlier = Pack::load(&nearest_[part * panel + i]);
          const Pack square = Pack::load(squares.row(trial) + i);
          const Pack least = select(square < earlier, square, earlier);
          least.store(squares.row(trial) + i);
          total = total + mass(Pack::load(&weights_[part * panel + i]), least);
        }
        masses_(part, trial) = total.sum();
      }
    });
    constexpr double tie = 1e-5;
    Index best = 0;
    double least = INFINITY;
    for (Index trial = 0; trial < trials; ++trial) {
      const double total = masses_.col(trial).cast<double>().sum();
      if (total < least * (1 - tie)) least = total, best = trial;
    }
    return best;
  }

  void accept(Index trial, Index trials) {
    double total = 0;
    for (Index part = 0; part < panels_; ++part) {
      std::copy_n(&squares_(part * trials + trial, 0), panel, &nearest_[part * panel]);
      cumulative_[part] = total += masses_(part, trial);
    }
  }

  const DataView& data_;
  std::vector<Index> rows_;
  Index panels_;
  Scratch<float> cells_;
  double factor_ = 1;
  bool by_distance_ = true;
  Eigen::RowVectorXf weights_;
  Eigen::RowVectorXf lengths_;  ///< Squared; none if the rows are narrow.
  Eigen::RowVectorXf nearest_;  ///< Squared distances.
  Vector cumulative_;           ///< The mass up to the end of each panel.
  Floats candidates_;
  Floats squares_;  ///< For each panel and candidate, what `nearest_` would become,
  Floats masses_;   ///< and its mass.
};

/// Sorts the rows by distance from their mean. Draws then depend on neither the order of the rows,
/// nor on whether copies of a row are spelled out or counted in its weight.
void put_in_canonical_order(const DataView& data, Sample& sample) {
  const Index size = std::ssize(sample.rows), width = simd::padded<double>(data.cols());
  const Scratch<double> cells(size * width);
  auto rows = RowMatrix::Map(cells.data(), size, width);
  Vector first(data.cols());
  for (Index col = 0; col < data.cols(); ++col) first[col] = data(sample.rows[0], col);
  const Origin origin(first);
  parallel_blocks(size, 32, width, [&](Range part) {
    load_rows<double>(data, {&sample.rows[part.first], part.count}, {0, data.cols()}, origin,
                      {&rows(part.first, 0), width});
  });
  const RowVector weights = as_eigen(sample.weights);
  const RowVector mean = product((weights / weights.sum()).eval(), rows);
  const double factor =
      unit_factor(std::max(mean.cwiseAbs().maxCoeff(), rows.row(size - 1).cwiseAbs().maxCoeff()));

  // The key keeps 16 bits of the distance's fraction, so rounding rarely reorders ties.
  std::vector<std::uint64_t> keys(size);
  parallel_blocks(size, 32, width, [&](Range part) {
    for (Index i = part.first; i < part.end(); ++i) {
      const auto square = static_cast<float>(((rows.row(i) - mean) * factor).squaredNorm());
      keys[i] = (std::uint64_t{std::bit_cast<std::uint32_t>(square)} + 64) >> 7 << 32 | i;
    }
  });
  std::ranges::sort(keys);
  const Sample unsorted = sample;
  for (Index i = 0; i < size; ++i) {
    sample.rows[i] = unsorted.rows[keys[i] & 0xffffffff];
    sample.weights[i] = unsorted.weights[keys[i] & 0xffffffff];
  }
}

}  // namespace

Seeds draw_seeds(const Problem& problem, Index clusters, KMeansSeeding seeding, Random& random) {
  const Index size = sample_size(clusters), rows = problem.data.rows();
  const auto weight = [&](Index row) { return problem.weights[row]; };
  Sample sample = rows <= size              ? all_rows(problem)
                  : problem.weights.empty() ? uniform_sample(rows, size, random)
                                            : stratified_sample(problem, size, weight, random);
  if (rows <= size) put_in_canonical_order(problem.data, sample);
  Seeds seeds = Seeder(problem.data, std::move(sample)).run(clusters, seeding, random);
  if (rows <= size || seeding == KMeansSeeding::random) seeds.reach = INFINITY;
  return seeds;
}

RowMatrix redraw_seeds(const Problem& problem, const RowMatrix& centers, Random& random) {
  const DataView& data = problem.data;
  const NearestCenter nearest(centers, NearestCenter::factor_for(centers));
  Eigen::RowVectorXf distances(data.rows());
  nearest.find_all(data, {std::vector<std::int32_t>(data.rows()).data(), distances.data()});
  const auto square = [&](Index row) {
    return std::pow(std::min<double>(distances[row], 1e38), 2);
  };
  double inertia = 0, total_weight = 0;
  for (Index row = 0; row < data.rows(); ++row) {
    inertia += weight_of(problem.weights, row) * square(row);
    total_weight += weight_of(problem.weights, row);
  }
  const auto mass = [&](Index row) {
    return weight_of(problem.weights, row) * (square(row) / inertia + 1 / total_weight);
  };
  Sample sample = stratified_sample(problem, 2 * sample_size(centers.rows()), mass, random);
  return Seeder(data, std::move(sample))
      .run(centers.rows(), KMeansSeeding::greedy_plus_plus, random)
      .centers;
}

}  // namespace covary
