#include "covary/lle.hpp"

#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/graph/sparse_cholesky.hpp"
#include "reduce/neighborhood/local_weights.hpp"
#include "reduce/scaling/classical.hpp"

namespace covary {
namespace {

constexpr Index block_rows = 64;

/// The sparse matrix A whose rows are the errors of rebuilding each object: its weights on the
/// neighbours, and -1 on itself.
class Errors {
 public:
  Errors(const TrainingSet& set, Neighbors neighbors, const LleOptions& options)
      : neighbors_(std::move(neighbors)), weights_(set.size()) {
    const LocalWeights local(set, options.reg);
    const double cycles = std::pow(neighbors_.starts[1], 2) *
                          (options.modified ? 200 : 20 + set.objects().rows.cols() / 8.0);
    const auto for_each_object = [&](auto visit) {
      parallel_blocks(set.size(), block_rows, cycles, [&](Range rows) {
        for (Index row = rows.first; row < rows.end(); ++row) {
          visit(row, local.gram(neighbors_, row));
        }
      });
    };
    if (!options.modified) {
      for_each_object(
          [&](Index row, RowMatrix gram) { weights_[row] = local.best(std::move(gram)); });
      return;
    }
    Vector ratios(set.size());
    for_each_object([&](Index row, const RowMatrix& gram) {
      ratios[row] = flatness_ratio(gram, options.n_components);
    });
    std::ranges::sort(ratios);
    const double median = (ratios[(ratios.size() - 1) / 2] + ratios[ratios.size() / 2]) / 2;
    for_each_object(
        [&](Index row, const RowMatrix& gram) { weights_[row] = local.several(gram, median); });
  }

  /// A'A, with its values as the distances.
  Neighbors squared() const {
    const Index count = std::ssize(weights_);
    const Neighbors users = transposed_places(neighbors_);
    const double cycles =
        10.0 * neighbors_.indices.size() * neighbors_.starts[1] * weights_[0].rows();
    std::vector<Neighbors> parts(task_count(cycles, num_threads()));
    parallel_for(std::ssize(parts), cycles, [&](Index task) {
      Neighbors& part = parts[task];
      std::vector<Index> places(count, -1);
      for_each_block(share(count, std::ssize(parts), task), 1, [&](Range row) {
        const Index first = std::ssize(part.indices);
        const auto add = [&](std::int32_t col, double value) {
          if (places[col] < first) {
            places[col] = std::ssize(part.indices);
            part.indices.push_back(col);
            part.distances.push_back(0);
          }
          part.distances[places[col]] += value;
        };
        // The rows of A for `object`, in which this column has the entries `own(set)`.
        const auto add_object = [&](std::int32_t object, auto own) {
          const RowMatrix& weights = weights_[object];
          for (Index j = -1; j < weights.cols(); ++j) {
            double sum = 0;
            for (Index set = 0; set < weights.rows(); ++set) {
              sum += own(set) * (j < 0 ? -1 : weights(set, j));
            }
            add(j < 0 ? object : neighbors_.indices[neighbors_.starts[object] + j], sum);
          }
        };
        add_object(static_cast<std::int32_t>(row.first), [](Index) { return -1.0; });
        for (Index i = users.starts[row.first]; i < users.starts[row.end()]; ++i) {
          const auto place = static_cast<Index>(users.distances[i]);
          add_object(users.indices[i],
                     [&](Index set) { return weights_[users.indices[i]](set, place); });
        }
        part.starts.push_back(std::ssize(part.indices) - first);
      });
    });
    Neighbors result{{0}, {}, {}};
    for (Neighbors& part : parts) {
      for (const Index size : part.starts) result.starts.push_back(result.starts.back() + size);
      result.indices.insert(result.indices.end(), part.indices.begin(), part.indices.end());
      result.distances.insert(result.distances.end(), part.distances.begin(), part.distances.end());
      part = {};
    }
    return result;
  }

  /// V A'A V', from A itself, so that tiny errors keep their digits.
  RowMatrix among(const RowMatrix& vectors) const {
    const RowMatrix points = vectors.transpose();
    RowMatrix result = RowMatrix::Zero(vectors.rows(), vectors.rows());
    RowVector error(vectors.rows());
    for (Index object = 0; object < points.rows(); ++object) {
      for (const auto weights : weights_[object].rowwise()) {
        error = -points.row(object);
        for (Index j = 0; j < weights.size(); ++j) {
          error += weights[j] * points.row(neighbors_.indices[neighbors_.starts[object] + j]);
        }
        for (Index i = 0; i < error.size(); ++i) result.row(i) += error[i] * error;
      }
    }
    return result;
  }

 private:
  Neighbors neighbors_;
  std::vector<RowMatrix> weights_;
};

/// The centred vectors of least error, by Lanczos on the inverse of A'A.
Eigenpairs least_errors(const Errors& errors, Index size, Index count) {
  constexpr Index spare = 2;  // Rounding in A'A mixes close values, which A then parts.
  std::optional<SparseCholesky> cholesky;
  double shift = 0;
  {
    const Neighbors matrix = errors.squared();
    for (Index row = 0; row < size; ++row) {
      shift += 16 * epsilon * matrix.distances[matrix.starts[row]] / size;
    }
    if (!std::isfinite(shift)) fail({"the neighbours' weights overflow; raise reg"});
    cholesky.emplace(matrix);
  }
  while (!cholesky->factorize(shift)) shift *= 100;
  const auto apply = [&](const RowMatrix& vectors) {
    return centred_rows(cholesky->solve(centred_rows(vectors)));
  };
  Eigenpairs pairs =
      largest_eigen(apply, size, std::min(count + spare, size - 1), {.tol = 1e-7, .budget = 2000});
  pairs.vectors = apply(pairs.vectors);
  orthonormalize_rows(pairs.vectors);
  const Eigenpairs turn = leading_eigen(view(RowMatrix(-errors.among(pairs.vectors))), count);
  return {(-turn.values).cwiseMax(0), product(turn.vectors, pairs.vectors), pairs.convergence};
}

/// For each object, the earliest that is at distance 0 from it.
Places earliest_copies(const Neighbors& neighbors) {
  const Index count = std::ssize(neighbors.starts) - 1;
  DisjointSets partition(count);
  for (Index row = 0; row < count; ++row) {
    if (neighbors.distances[neighbors.starts[row]] == 0) {
      partition.join(row, neighbors.indices[neighbors.starts[row]]);
    }
  }
  Places result(count);
  for (Index row = 0; row < count; ++row) result[row] = partition.find(row);
  return result;
}

}  // namespace

Lle fit_lle(const DataView& data, const LleOptions& options) {
  TrainingSet all(data, options.metric);
  check_map_size(all.size(), options.n_components);
  // With only a few spare neighbours, small groups of objects take the axes for themselves.
  const auto neighbors_among = [&](Index size) {
    return options.n_neighbors ? options.n_neighbors : std::min(options.n_components + 8, size - 1);
  };
  Index wanted = neighbors_among(all.size());
  check_at_least("reg", options.reg, 0);
  if (wanted < 1 || wanted >= all.size()) {
    fail({"n_neighbors=", wanted, " must be at least 1 and below n_samples=", all.size()});
  }
  if (options.modified && wanted <= options.n_components) {
    fail({"modified LLE needs n_neighbors above n_components"});
  }
  require_memory(12.0 * all.size() * wanted * (wanted + 8), "LLE", "use fewer neighbours");

  Lle model;
  std::optional<NeighborSearch> search(std::in_place, all.objects(), wanted);
  Neighbors neighbors = search->find(all, {wanted});
  Places copies = earliest_copies(neighbors);
  for (std::int32_t row = 0; row < all.size(); ++row) {
    copies[row] =
        copies[row] == row ? static_cast<std::int32_t>(model.distinct.size()) : copies[copies[row]];
    if (copies[row] == std::ssize(model.distinct)) model.distinct.push_back(row);
  }
  const Index size = std::ssize(model.distinct);
  wanted = neighbors_among(size);
  if (size <= std::max(wanted, options.n_components + (options.modified && !options.n_neighbors))) {
    fail(ErrorKind::degenerate, {"without their duplicates there are only ", size,
                                 " distinct rows, and n_neighbors and n_components must be fewer"});
  }
  std::optional<TrainingSet> few;
  TrainingSet& set = size == all.size() ? all : few.emplace(all, model.distinct);
  if (few) neighbors = search.emplace(set.objects(), wanted).find(set, {wanted});
  const std::vector<Link> joins = joining_links(set, *search, neighbors);
  search.reset();

  const Errors errors(set, joins.empty() ? std::move(neighbors) : with_links(neighbors, joins),
                      options);
  const Eigenpairs pairs = least_errors(errors, size, options.n_components);
  model.embedding =
      to_matrix(pairs.vectors(Eigen::seqN(0, options.n_components), copies).transpose());
  orient(model.embedding, false);
  model.errors = to_vector(pairs.values);
  model.convergence = pairs.convergence;
  model.pieces = std::ssize(joins) + 1;
  model.n_neighbors = wanted;
  model.reg = options.reg;
  model.objects = set.release(size);
  return model;
}

struct Lle::Scorer {
  std::unique_ptr<TrainingSet> set;
  NeighborSearch search;
  LocalWeights local;
};

void Lle::transform(const DataView& data, const OutputView& out) const {
  const Scorer& scorer = scorer_.get([&] {
    validate();
    auto set = std::make_unique<TrainingSet>(objects);
    const LocalWeights local(*set, reg);
    return Scorer{std::move(set), NeighborSearch(objects, n_neighbors), local};
  });
  check_output(out, data.rows(), n_components());
  Reused<Neighbors> lists(20.0 * data.rows() * n_neighbors);
  scorer.search.find(data, {n_neighbors}, *lists, distinct);
  const Neighbors& found = *lists;
  parallel_blocks(data.rows(), block_rows, 20.0 * n_neighbors * n_neighbors, [&](Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      const Index first = found.starts[row];
      const Index count = found.distances[first] == 0 ? 1 : found.starts[row + 1] - first;
      const Scratch<double> memory(count * (count + 1));
      auto weights = RowVector::Map(memory.data(), count);
      weights.setOnes();
      if (count > 1) {
        auto gram = RowMatrix::Map(&memory[count], count, count);
        scorer.local.fill_gram(found, row, gram);
        scorer.local.find_best(gram, weights);
      }
      if (!weights.allFinite()) {
        fail({"the arithmetic overflows: row ", row, " is too far from the training objects"});
      }
      out.visit([&](auto cells) {
        for (Index axis = 0; axis < cells.cols; ++axis) {
          double sum = 0;
          for (Index j = 0; j < weights.size(); ++j) {
            sum += weights[j] * embedding(distinct[found.indices[first + j]], axis);
          }
          narrow_into(cells(row, axis), sum);
        }
      });
    }
  });
}

void Lle::validate() const {
  objects.validate();
  objects.validate_use(distinct);
  require_intact(objects.is_kept() && std::ssize(distinct) == objects.count && n_neighbors > 0 &&
                     n_neighbors < objects.count && n_components() > 0 &&
                     std::ranges::all_of(
                         distinct, [&](Index row) { return row >= 0 && row < embedding.rows(); }),
                 "map");
}

}  // namespace covary
