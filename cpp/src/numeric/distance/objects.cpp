// The objects that a fit works on and a model keeps, and the public distances between rows.
#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/distance/product_table.hpp"

namespace covary {
namespace {

void write_distances(const Space& space, const Matrix& rows, const Matrix& reference,
                     const OutputView& out) {
  if (const auto table = product_table(space, rows, reference, out.precision())) {
    return write_table(*table, &rows == &reference, out);
  }
  const Panels<double> panels(reference.view());
  write_table(RowTable(Measure(space), rows.view(), reference, panels), &rows == &reference, out);
}

}  // namespace

TrainingSet::TrainingSet(const DataView& data, const Metric& metric, bool takes_gaps)
    : takes_gaps_(takes_gaps) {
  objects_.space = fit_space(data, metric);
  if (objects_.space.is_precomputed()) {
    given_ = GivenTable::among(data, takes_gaps);
    objects_.space.cols = objects_.count = given_->rows();
  } else {
    objects_.rows = prepare(objects_.space, data);
    objects_.count = data.rows();
  }
  if (size() > std::numeric_limits<std::int32_t>::max()) fail({"there are over 2^31 objects"});
}

TrainingSet::TrainingSet(Objects objects) : objects_(std::move(objects)), takes_gaps_(true) {
  if (!objects_.is_kept()) {
    fail(ErrorKind::degenerate,
         {"the model did not keep the dissimilarities of its objects, as it does for up to ",
          most_kept});
  }
  if (objects_.space.is_precomputed()) given_ = GivenTable::unchecked(objects_.pairs, size());
}

TrainingSet::TrainingSet(const TrainingSet& all, const Places& chosen)
    : objects_{all.objects_.space, std::ssize(chosen), {}, {}}, takes_gaps_(all.takes_gaps_) {
  if (all.given_) {
    chosen_ = chosen;
    given_ = all.given_->part(chosen_, chosen_);
  } else {
    objects_.rows =
        to_matrix(as_eigen(all.objects_.rows)(chosen, Eigen::seqN(0, all.objects_.rows.cols())));
  }
}

const Panels<double>& TrainingSet::panels() const {
  if (panels_.count() == 0) panels_ = Panels<double>(objects_.rows.view());
  return panels_;
}

const Table& TrainingSet::table() const {
  if (given_) return *given_;
  if (!computed_) {
    computed_.emplace(Measure(objects_.space), objects_.rows.view(), objects_.rows, panels(),
                      takes_gaps_);
  }
  return *computed_;
}

RowTable TrainingSet::keys() const {
  Measure measure(objects_.space);
  measure.takes_root = false;
  measure.factor = 1;
  return {measure, objects_.rows.view(), objects_.rows, panels(), takes_gaps_};
}

void TrainingSet::for_each_block_to(const TrainingSet& part, const Places& chosen,
                                    FunctionRef<void(Range, Padded<double>)> visit) const {
  if (given_) return for_each_strip(given_->part({}, chosen), 1, visit);
  const Panels<double> panels(part.objects_.rows.view());
  for_each_strip(
      RowTable(Measure(objects_.space), objects_.rows.view(), part.objects_.rows, panels), 1,
      visit);
}

Objects TrainingSet::release(Index most) {
  if (given_ && size() <= most) objects_.pairs = condensed(*given_, takes_gaps_);
  return std::move(objects_);
}

Reference::Reference(const Objects& objects, Places chosen)
    : objects_(objects),
      chosen_(std::move(chosen)),
      panels_(objects.rows.view()),
      measure_(objects.space),
      preparer_(objects.space) {}

void Reference::for_each_block(const DataView& data, bool takes_gaps, double cycles_per_pair,
                               FunctionRef<void(Range, Padded<double>)> visit) const {
  const Space& space = objects_.space;
  if (space.is_precomputed()) {
    return for_each_strip(GivenTable::to(data, space.cols, takes_gaps).part({}, chosen_),
                          cycles_per_pair, visit);
  }
  check_columns(data, space.cols);
  cycles_per_pair += 1 + space.cols * (product_cycles<double>(2) + 2.0 / objects_.count);
  for_each_strip(data.rows(), objects_.count, cycles_per_pair,
                 [&](Range strip, Padded<double> cells) {
                   const Scratch<double> rows(strip.count * space.cols);
                   preparer_.write(data, strip, rows.data());
                   RowTable(measure_, {rows.data(), strip.count, space.cols}, objects_.rows,
                            panels_, takes_gaps, strip.first)
                       .fill({0, strip.count}, {0, objects_.count}, cells);
                   visit(strip, cells);
                 });
}

Matrix Objects::dissimilarities() const {
  const TrainingSet set(*this);
  require_memory(8.0 * count * count, "the matrix of dissimilarities", "work with the embedding");
  Matrix result(count, count);
  write_table(set.table(), true, result);
  return result;
}

void Objects::validate() const {
  const auto fits = [&](std::size_t size) {
    return size == 0 || static_cast<Index>(size) == space.cols;
  };
  require_intact(Measure(space).power >= 1 && space.cols > 0 && fits(space.center.size()) &&
                     fits(space.factors.size()) && fits(space.whitening.rows()) &&
                     space.whitening.rows() == space.whitening.cols(),
                 "metric");
  require_intact(
      count > 0 && count < Index{1} << 31 &&
          (rows.rows() == 0 ||
           (rows.rows() == count && rows.cols() == space.cols && !space.is_precomputed())) &&
          (pairs.empty() || (pairs.rows() == 1 && pairs.cols() == count * (count - 1) / 2 &&
                             space.is_precomputed())),
      "objects");
}

void Objects::validate_use(const Places& chosen) const {
  const bool fits =
      chosen.empty() ? count == space.cols
                     : std::ssize(chosen) == count && std::ranges::all_of(chosen, [&](Index col) {
                         return col >= 0 && col < space.cols;
                       });
  require_intact(space.is_precomputed() ? fits : rows.rows() == count, "objects");
}

void pairwise_distances(const DataView& rows, const DataView& reference, const OutputView& out,
                        const Metric& metric) {
  if (metric.name == "precomputed") {
    return write_table(GivenTable::to(rows, reference.rows(), false), false, out);
  }
  if (metric.name != "gower") check_finite(reference, "Y");
  const Space space = fit_space(reference, metric);
  const Matrix theirs = prepare(space, reference, "Y"), own = prepare(space, rows);
  write_distances(space, own, theirs, out);
}

void pairwise_distances(const DataView& rows, const OutputView& out, const Metric& metric) {
  const TrainingSet set(rows, metric);
  const Objects& objects = set.objects();
  objects.space.is_precomputed() ? write_table(set.table(), true, out)
                                 : write_distances(objects.space, objects.rows, objects.rows, out);
}

}  // namespace covary
