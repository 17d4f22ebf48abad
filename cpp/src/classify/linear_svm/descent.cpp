// Coordinate descent on the dual (Hsieh and others 2008), for many columns, where a step of
// Newton's method costs as much as hundreds of passes. Each round finds a correction in float, and
// the gap between the primal and the dual is then measured in double.
#include <cmath>
#include <optional>

#include "base/checks.hpp"
#include "base/random.hpp"
#include "base/scratch.hpp"
#include "classify/linear_svm/problem.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<float>;
constexpr Index lanes = simd::lanes<float>, stride_step = 2 * lanes;
/// Steps go this far past each coordinate's optimum (Mangasarian and Musicant 1999). Any factor
/// below 2 converges, and this one takes about a quarter fewer passes than 1.
constexpr double overshoot = 1.5;

/// The rows, each followed by the constant that carries the intercept.
struct FloatRows {
  explicit FloatRows(const MarginProblem& problem)
      : constant(problem.options.fit_intercept ? problem.options.intercept_scaling : 0),
        cells(problem.data.rows(), round_up(problem.data.cols() + 1, stride_step)),
        squares(cells.rows()) {
    const Index cols = problem.data.cols();
    const Origin origin{Vector(cols)};
    parallel_blocks(cells.rows(), 16, cols, [&](Range rows) {
      const Scratch<double> tile(rows.count * cells.cols());
      load_rows<double>(problem.data, rows, {0, cols}, origin, {tile.data(), cells.cols()});
      for (Index i = 0; i < rows.count; ++i) {
        const auto source = RowVector::Map(&tile[i * cells.cols()], cols);
        auto target = cells.row(rows.first + i);
        target.head(cols) = source.cast<float>();
        target.tail(cells.cols() - cols).setZero();
        target[cols] = static_cast<float>(constant);
        squares[rows.first + i] = source.squaredNorm() + constant * constant;
      }
    });
  }

  double constant;
  RowCells<float> cells;
  Vector squares;
};

void add_multiple(const float* cells, float factor, detail::AlignedVector<float>& sums) {
  float* const totals = sums.data();
  for (Index j = 0, size = std::ssize(sums); j < size; j += lanes) {
    fma(Pack::load(cells + j), factor, Pack::load(totals + j)).store(totals + j);
  }
}

class Descent {
 public:
  Descent(const MarginProblem& problem, const FloatRows& rows, Index positive)
      : problem_(problem),
        rows_(rows),
        cols_(problem.data.cols()),
        is_hinge_(!problem.options.squared_hinge),
        origin_(Vector(cols_)),
        normal_(RowVector::Zero(simd::padded<double>(cols_ + 1))),
        random_(positive) {
    for (Index row = 0; row < problem.data.rows(); ++row) {
      const double price = problem.price * weight_of(problem.weights, row);
      if (price == 0) continue;
      const double softness = is_hinge_ ? 0 : 0.5 / price;
      items_.push_back({row, problem.labels[row] == positive ? 1.0 : -1.0, price,
                        is_hinge_ ? price : infinity, softness,
                        overshoot / std::max(rows.squares[row] + softness, 1e-300)});
    }
  }

  Plane run(double tol, double cycles) {
    constexpr double most_gain = 1e-4;  // In one round, past which float and shrinking mislead.
    Plane plane;
    for (;;) {
      const auto [objective, gap] = measure();
      plane.objective = objective;
      plane.smoothing = std::clamp(10 * std::sqrt(gap / objective), 1e-3, 2.0);
      plane.convergence = {gap <= tol * objective, plane.convergence.iterations + 1};
      report({"descent", plane.convergence.iterations, problem_.options.max_iter, objective});
      if (plane.convergence.converged || !std::isfinite(gap) || spent_ > cycles ||
          plane.convergence.iterations >= problem_.options.max_iter) {
        break;
      }
      correct(std::max(most_gain, 0.3 * tol * objective / gap), cycles);
    }
    if (!std::isfinite(plane.objective)) return {RowVector::Zero(cols_ + 1)};
    if (is_hinge_ && !plane.convergence.converged) {
      plane.slopes.resize(problem_.data.rows());
      for (const Item& item : items_) plane.slopes[item.row] = item.multiplier / item.price;
    }
    plane.coefficients = normal_.head(cols_ + 1);
    plane.coefficients[cols_] =
        rows_.constant * normal_[cols_] + normal_.head(cols_).dot(as_eigen(problem_.center));
    return plane;
  }

 private:
  struct Item {
    Index row;
    double sign;
    double price;
    double most;      ///< Of the multiplier.
    double softness;  ///< What the squared hinge adds to the dual's curvature.
    double reach;     ///< `overshoot` over that curvature.
    double multiplier = 0;
    double counted = 0;  ///< The multiplier that `normal_` has.
    double slack = 1;    ///< At `normal_`.
    Index place = 0;     ///< In the Gram matrix.
  };

  /// Brings the normal and the slacks up to date. Returns the objective and the gap.
  std::pair<double, double> measure() {
    const Index stride = normal_.size();
    const Scratch<double> cells(stride);
    bool has_moved = false;
    for (Item& item : items_) {
      const double change =
          item.sign * (item.multiplier - std::exchange(item.counted, item.multiplier));
      if (change == 0) continue;
      load_rows<double>(problem_.data, Range{item.row, 1}, {0, cols_}, origin_,
                        {cells.data(), stride});
      cells[cols_] = rows_.constant;
      normal_.head(cols_ + 1) += change * RowVector::Map(cells.data(), cols_ + 1);
      has_moved = true;
    }
    const Index count = problem_.data.rows();
    Vector values(simd::padded<double>(count));
    if (has_moved) {
      const RowMap map(origin_, normal_.head(cols_), rows_.constant * normal_.segment(cols_, 1));
      parallel_blocks(count, panel_width<double>, cols_ / 4.0, [&](Range block) {
        map.apply<double>(problem_.data, block, {&values[block.first], 0});
      });
      spent_ += count * cols_ / 4.0;
    }
    double objective = normal_.squaredNorm() / 2, gap = 0;
    for (Item& item : items_) {
      item.slack = 1 - item.sign * values[item.row];
      const double excess = std::max(item.slack, 0.0);
      const double loss = item.price * excess * (is_hinge_ ? 1 : excess);
      objective += loss;
      gap += loss - item.multiplier * (item.slack - item.softness * item.multiplier / 2);
    }
    return {objective, gap};
  }

  /// The change of the normal in one round. A step reads the item's row twice.
  struct ByRows {
    const FloatRows& rows;
    detail::AlignedVector<float> change = detail::AlignedVector<float>(rows.cells.cols());

    double step_cycles() const { return 30 + change.size() / 6.0; }
    float product(const Item& item, const Item& next) const {
      const float *const cells = &rows.cells(item.row, 0), *const ahead = &rows.cells(next.row, 0);
      Pack even = 0.0f, odd = 0.0f;
      for (Index j = 0; j < std::ssize(change); j += stride_step) {
        simd::prefetch(ahead + j);
        simd::prefetch(ahead + j + lanes);
        even = fma(Pack::load(cells + j), Pack::load(&change[j]), even);
        odd = fma(Pack::load(cells + j + lanes), Pack::load(&change[j + lanes]), odd);
      }
      return (even + odd).sum();
    }
    void add(const Item& item, float step) { add_multiple(&rows.cells(item.row, 0), step, change); }
  };

  /// Only its products with a few rows. A step reads one row of their Gram matrix.
  struct ByProducts {
    ByProducts(const ByRows& earlier, const std::vector<Item*>& items)
        : products(simd::padded<float>(std::ssize(items))), gram(items.size(), products.size()) {
      const Index count = gram.rows(), stride = gram.cols(), width = std::ssize(earlier.change);
      std::vector<Index> rows(count);
      for (Index i = 0; i < count; ++i) rows[items[i]->place = i] = items[i]->row;
      const Scratch<float> cells(width * stride);
      const Padded<float> tile{cells.data(), stride};
      load_lanes(view(earlier.rows.cells), {rows.data(), count}, {0, width}, Origin(Vector(width)),
                 tile);
      product_in_runs<float>(tile.view(width, count).transposed(), tile, stride,
                             {gram.data(), stride});
      product_in_runs<float>({earlier.change.data(), 1, width}, tile, stride, {products.data(), 0});
    }

    double step_cycles() const { return 30 + products.size() / 12.0; }
    float product(const Item& item, const Item&) const { return products[item.place]; }
    void add(const Item& item, float step) { add_multiple(&gram(item.place, 0), step, products); }

    detail::AlignedVector<float> products;
    RowCells<float> gram;
  };

  /// One pass in random order, which drops the items that are pressed against a bound by more than
  /// `bar`. Returns about what is left of the gap.
  template <class Change>
  double pass(std::vector<Item*>& active, Change& change, double& bar) {
    check_cancelled();
    random_.shuffle(active);
    spent_ += active.size() * change.step_cycles();
    double left = 0, worst = 0;
    Index kept = 0;
    for (Index i = 0; i < std::ssize(active); ++i) {
      Item& item = *active[i];
      const float product =
          change.product(item, *active[std::min<Index>(i + 1, active.size() - 1)]);
      const double before = item.multiplier;
      const double pull = item.slack - item.sign * product - item.softness * before;
      item.multiplier = std::clamp(before + pull * item.reach, 0.0, item.most);
      if (item.multiplier != before || std::abs(pull) <= bar) active[kept++] = &item;
      if (item.multiplier == before) continue;
      worst = std::max(worst, std::abs(pull));
      left += is_hinge_ ? pull * ((pull > 0) * item.most - before) : pull * pull * item.price;
      change.add(item, static_cast<float>(item.sign * (item.multiplier - before)));
    }
    active.resize(kept);
    bar = worst;
    return left;
  }

  /// Passes until what is left of the gap is about `share` of what it was. Once they have cost as
  /// much as the Gram matrix of the active rows would, they go on with that.
  void correct(double share, double cycles) {
    const double width = rows_.cells.cols(), start = spent_;
    std::vector<Item*> active;
    for (Item& item : items_) active.push_back(&item);
    ByRows by_rows{rows_};
    std::optional<ByProducts> by_products;
    double bar = infinity, left = pass(active, by_rows, bar);
    for (const double goal = share * left; left > goal && spent_ <= cycles;) {
      const double count = active.size(), price = product_cycles<float>(count * count * width);
      if (!by_products && count <= width && spent_ - start > price) {
        by_products.emplace(by_rows, active);
        spent_ += price;
      }
      left = by_products ? pass(active, *by_products, bar) : pass(active, by_rows, bar);
    }
  }

  const MarginProblem& problem_;
  const FloatRows& rows_;
  Index cols_;
  bool is_hinge_;
  Origin origin_;
  RowVector normal_;
  std::vector<Item> items_;
  Random random_;
  double spent_ = 0;
};

}  // namespace

std::vector<Plane> descend_planes(const MarginProblem& problem, double tol, double cycles) {
  const FloatRows rows(problem);
  std::vector<Plane> planes(problem.plane_count());
  parallel_for(std::ssize(planes), cycles, [&](Index k) {
    planes[k] = Descent(problem, rows, problem.positive_class(k)).run(tol, cycles);
  });
  return planes;
}

}  // namespace covary
