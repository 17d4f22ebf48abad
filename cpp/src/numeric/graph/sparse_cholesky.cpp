#include "numeric/graph/sparse_cholesky.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <atomic>
#include <numeric>

#include "base/fail.hpp"
#include "numeric/cholesky.hpp"

namespace covary {
namespace {

Places minimum_degree_order(const Neighbors& matrix) {
  const auto size = static_cast<int>(matrix.starts.size() - 1);
  if (matrix.indices.size() > std::size_t{1} << 29) {
    fail(ErrorKind::memory,
         {"the sparse matrix has over 2^29 entries; use fewer rows or neighbours"});
  }
  Eigen::SparseMatrix<float> pattern(size, size);
  pattern.resizeNonZeros(std::ssize(matrix.indices));
  std::ranges::transform(matrix.starts, pattern.outerIndexPtr(),
                         [](Index start) { return static_cast<int>(start); });
  std::ranges::copy(matrix.indices, pattern.innerIndexPtr());
  std::fill_n(pattern.valuePtr(), matrix.indices.size(), 1.0f);
  Eigen::AMDOrdering<int>::PermutationType order;
  Eigen::AMDOrdering<int>()(pattern.selfadjointView<Eigen::Lower>(), order);
  return {order.indices().begin(), order.indices().end()};
}

/// Each column's parent is the first later one that its row of U touches, or -1 (Liu 1986).
Places elimination_tree(const Neighbors& matrix) {
  const auto size = static_cast<std::int32_t>(matrix.starts.size() - 1);
  Places parents(size, -1), ancestors(size, -1);
  for (std::int32_t col = 0; col < size; ++col) {
    for (Index i = matrix.starts[col]; i < matrix.starts[col + 1]; ++i) {
      for (std::int32_t node = matrix.indices[i]; node >= 0 && node < col;
           node = std::exchange(ancestors[node], col)) {
        if (ancestors[node] < 0) parents[node] = col;
      }
    }
  }
  return parents;
}

/// Numbers each subtree as a run, with the largest child last, just before its parent.
Places postorder(const Places& parents) {
  const Index size = std::ssize(parents);
  Places sizes(size + 1, 1), largest(size + 1, -1), ends(size + 1), order(size);
  const auto parent = [&](Index node) { return parents[node] < 0 ? size : parents[node]; };
  for (std::int32_t node = 0; node < size; ++node) {
    sizes[parent(node)] += sizes[node];
    std::int32_t& best = largest[parent(node)];
    if (best < 0 || sizes[node] >= sizes[best]) best = node;
  }
  Places places(size + 1, static_cast<std::int32_t>(size));
  ends[size] = static_cast<std::int32_t>(size - sizes[largest[size]]);
  for (std::int32_t node = static_cast<std::int32_t>(size - 1); node >= 0; --node) {
    const Index above = parent(node);
    places[node] = largest[above] == node
                       ? places[above] - 1
                       : std::exchange(ends[above], ends[above] - sizes[node]) - 1;
    ends[node] = places[node] - (largest[node] < 0 ? 0 : sizes[largest[node]]);
    order[places[node]] = node;
  }
  return order;
}

}  // namespace

SparseCholesky::SparseCholesky(const Neighbors& matrix) : order_(minimum_degree_order(matrix)) {
  Places settled = postorder(elimination_tree(renumbered(matrix, order_)));
  for (std::int32_t& node : settled) node = order_[node];
  order_ = std::move(settled);
  matrix_ = renumbered(matrix, order_);
  find_fronts(elimination_tree(matrix_));
}

/// A column joins the front of its last child, unless that would add too many zeros.
void SparseCholesky::find_fronts(const Places& parents) {
  constexpr Index small_front = 16;
  constexpr double most_zeros = 0.1;
  const Index size = std::ssize(parents);
  std::vector<Places> waiting(size);  // The finished fronts whose parent is each column.
  Places marks(size, -1), touched;
  double zeros = 0, cells = 0;
  const auto close = [&] {
    Front& front = fronts_.back();
    std::ranges::copy_if(touched, std::back_inserter(front.others),
                         [&](Index col) { return col >= front.pivots.end(); });
    std::ranges::sort(front.others);
    if (!front.others.empty()) {
      waiting[front.others[0]].push_back(static_cast<std::int32_t>(fronts_.size() - 1));
    }
    const double side = front.pivots.count + std::ssize(front.others);
    require_memory(8 * ((cells += side * front.pivots.count) + 3 * side * side),
                   "the sparse factorisation", "use fewer rows or neighbours");
    touched.clear();
  };
  const auto touch = [&](Index col) {
    const auto stamp = static_cast<std::int32_t>(fronts_.size());
    const auto mark = [&](std::int32_t other) {
      if (other >= col && std::exchange(marks[other], stamp) != stamp) touched.push_back(other);
    };
    for (Index i = matrix_.starts[col]; i < matrix_.starts[col + 1]; ++i) mark(matrix_.indices[i]);
    for (const Index child : waiting[col]) std::ranges::for_each(fronts_[child].others, mark);
  };
  for (Index col = 0; col < size; ++col) {
    bool joins = col > 0 && parents[col - 1] == col;
    if (joins) {
      const Index before = std::ssize(touched), count = fronts_.back().pivots.count;
      touch(col);
      zeros += 1.0 * count * (std::ssize(touched) - before);
      joins = zeros <= (count < small_front ? 0.5 : most_zeros) * count * std::ssize(touched);
      if (!joins) touched.resize(before);
    }
    if (!joins) {
      if (col > 0) close();
      fronts_.push_back({{col, 0}, {}, {}, {}, {}, {}});
      zeros = 0;
      touch(col);
    }
    ++fronts_.back().pivots.count;
    fronts_.back().children.insert(fronts_.back().children.end(), waiting[col].begin(),
                                   waiting[col].end());
  }
  close();
}

bool SparseCholesky::eliminate(Front& front, double shift, Places& places) {
  const Index first = front.pivots.first, count = front.pivots.count,
              rest = std::ssize(front.others);
  for (Index i = 0; i < count; ++i) places[first + i] = static_cast<std::int32_t>(i);
  for (Index i = 0; i < rest; ++i) places[front.others[i]] = static_cast<std::int32_t>(count + i);
  RowMatrix top = RowMatrix::Zero(count, count + rest);
  front.update.setZero(rest, rest);
  for (Index row = first; row < first + count; ++row) {
    top(row - first, row - first) = shift;
    for (Index i = matrix_.starts[row]; i < matrix_.starts[row + 1]; ++i) {
      if (matrix_.indices[i] >= row) {
        top(row - first, places[matrix_.indices[i]]) += matrix_.distances[i];
      }
    }
  }
  Places targets;
  for (const Index index : front.children) {
    Front& child = fronts_[index];
    targets.clear();
    for (const Index col : child.others) targets.push_back(places[col]);
    for (Index i = 0; i < std::ssize(targets); ++i) {
      const Index skip = targets[i] < count ? 0 : count;
      double* const row = skip ? &front.update(targets[i] - count, 0) : &top(targets[i], 0);
      for (Index j = i; j < std::ssize(targets); ++j) row[targets[j] - skip] += child.update(i, j);
    }
    child.update.resize(0, 0);
  }

  const auto cholesky = Cholesky::of(to_matrix(top.leftCols(count)), 0);
  if (!cholesky) return false;
  front.inverse = cholesky->inverse_upper();
  front.beside = product(front.inverse.transpose(), top.rightCols(rest));
  constexpr Index strip = 96;
  for_each_block({0, rest}, strip, [&](Range rows) {
    subtract_product(front.update.block(rows.first, rows.first, rows.count, rest - rows.first),
                     front.beside.middleCols(rows.first, rows.count).transpose(),
                     front.beside.rightCols(rest - rows.first));
  });
  return true;
}

/// Small subtrees run side by side. The fronts above them are large, and use all threads in turn.
bool SparseCholesky::factorize(double shift) {
  const Index count = std::ssize(fronts_), size = std::ssize(order_);
  Vector costs(count);
  std::vector<Index> firsts(count);
  for (Index i = 0; i < count; ++i) {
    const double side = fronts_[i].pivots.count + std::ssize(fronts_[i].others);
    costs[i] = 2000 + side * side * (1 + product_cycles<double>(fronts_[i].pivots.count));
    firsts[i] = i;
    for (const Index child : fronts_[i].children) {
      costs[i] += costs[child];
      firsts[i] = std::min(firsts[i], firsts[child]);
    }
  }
  const double total = std::ranges::max(costs), most = total / (4 * num_threads());
  std::vector<Range> subtrees;
  std::vector<Index> large;
  for (Index i = count - 1; i >= 0; i = costs[i] > most ? i - 1 : firsts[i] - 1) {
    costs[i] > most ? large.push_back(i) : subtrees.push_back({firsts[i], i + 1 - firsts[i]});
  }
  std::atomic<bool> sound = true;
  std::atomic<Index> next = 0;
  parallel_for(num_threads(), total, [&](Index) {
    Places places(size);
    for (Index task; (task = next++) < std::ssize(subtrees); check_cancelled()) {
      for (Index i = subtrees[task].first; sound && i < subtrees[task].end(); ++i) {
        if (!eliminate(fronts_[i], shift, places)) sound = false;
      }
    }
  });
  Places places(size);
  for (auto i = large.rbegin(); sound && i != large.rend(); ++i) {
    sound = eliminate(fronts_[*i], shift, places);
  }
  return sound;
}

RowMatrix SparseCholesky::solve(const RowMatrix& rows) const {
  const Index width = simd::padded<double>(rows.rows()), size = rows.cols();
  RowMatrix x = RowMatrix::Zero(size, width), spare(size, width);
  for (Index i = 0; i < size; ++i) x.row(i).head(rows.rows()) = rows.col(order_[i]);
  for (const Front& front : fronts_) {
    auto own = x.middleRows(front.pivots.first, front.pivots.count);
    own = product(front.inverse.transpose(), own);
    multiply(view(front.beside.transpose()), view(own), view(spare.topRows(front.beside.cols())));
    for (Index i = 0; i < front.beside.cols(); ++i) x.row(front.others[i]) -= spare.row(i);
  }
  for (auto front = fronts_.rbegin(); front != fronts_.rend(); ++front) {
    auto own = x.middleRows(front->pivots.first, front->pivots.count);
    for (Index i = 0; i < front->beside.cols(); ++i) spare.row(i) = x.row(front->others[i]);
    subtract_product(own, front->beside, spare.topRows(front->beside.cols()));
    own = product(front->inverse, own);
  }
  RowMatrix result(rows.rows(), size);
  for (Index i = 0; i < size; ++i) result.col(order_[i]) = x.row(i).head(rows.rows());
  return result;
}

}  // namespace covary
