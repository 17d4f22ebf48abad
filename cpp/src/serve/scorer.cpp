#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/tiles.hpp"
#include "serve/step.hpp"

namespace covary {
namespace {

/// A step counts the rows that it names from the start of its block.
[[noreturn]] void fail_in_block(const Error& error, Index first_row, Index step) {
  constexpr std::string_view words = "at row ";
  std::string text = error.what();
  if (const auto place = text.find(words); place != std::string::npos) {
    std::size_t digits;
    const Index row = std::stoll(text.substr(place + words.size()), &digits);
    text.replace(place + words.size(), digits, std::to_string(first_row + row));
  }
  if (step == 0) fail(error.kind(), {text});
  fail(error.kind(), {"in the input of step ", step, ": ", text});
}

}  // namespace

struct Scorer::Parts {
  std::string kind;
  Description description;
  std::vector<Step> steps;
  Index widest = 0;  ///< Of the results in between.
  double cycles_per_row = 0;

  /// Calls `finish(rows, cells)` with blocks of the last step's input. Those are kept by columns,
  /// which is how the kernels read them.
  template <class Finish>
  void for_each_block(const DataView& data, Finish finish) const {
    if (steps.size() == 1) return finish(Range{0, data.rows()}, data);
    check_columns(data, steps[0].inputs);
    data.visit([&]<class T>(MatrixView<const T> all) {
      constexpr Index block_bytes = 128 << 10, panel = panel_width<T>;
      const Index block =
          panel * std::clamp<Index>(block_bytes / sizeof(T) / widest / panel, 2, 16);
      parallel_blocks(data.rows(), block, cycles_per_row, [&](Range rows) {
        const Index stride = rows.count == 1 ? 1 : odd_stride<T>(rows.count);
        const Scratch<T> cells(2 * widest * stride);
        MatrixView<const T> input = all.block(rows.first, 0, rows.count, all.cols);
        Index step = 0;
        try {
          for (; step + 1 < std::ssize(steps); ++step) {
            const Step::Method& method = steps[step][Output::transform];
            const MatrixView<T> result{&cells[step % 2 * widest * stride], rows.count, method.width,
                                       1, stride};
            method.call(input, result);
            input = result;
          }
          finish(rows, input);
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::value) throw;
          fail_in_block(error, rows.first, step);
        }
      });
    });
  }
};

Scorer::Scorer(const ModelFile& file) {
  Parts parts{file.kind(), file.description(), {}};
  if (parts.kind != ModelFile::pipeline_kind) parts.steps.emplace_back(file);
  for (const ModelFile& step : file.steps()) parts.steps.emplace_back(step);
  require_intact(!parts.steps.empty(), "steps");
  for (std::size_t i = 0; i < parts.steps.size(); ++i) {
    parts.cycles_per_row += parts.steps[i].cycles_per_row;
    if (i == 0) continue;
    const Index width = parts.steps[i - 1][Output::transform].width;
    if (width == 0 || width != parts.steps[i].inputs) {
      fail({"step ", i - 1, " of the pipeline gives ", width, " columns, but the next takes ",
            parts.steps[i].inputs});
    }
    parts.widest = std::max(parts.widest, width);
  }
  const auto fits = [](const auto& items, Index count) {
    return items.empty() || std::ssize(items) == count;
  };
  const Description& about = parts.description;
  require_intact(fits(about.column_names, parts.steps[0].inputs) &&
                     fits(about.levels, parts.steps[0].inputs) &&
                     fits(about.class_labels, parts.steps.back().classes),
                 "names");
  parts_ = std::make_shared<const Parts>(std::move(parts));
}

const std::string& Scorer::kind() const {
  return parts_->kind;
}

const Description& Scorer::description() const {
  return parts_->description;
}

Index Scorer::n_features() const {
  return parts_->steps[0].inputs;
}

Index Scorer::n_classes() const {
  return parts_->steps.back().classes;
}

Index Scorer::n_outputs(Output output) const {
  return parts_->steps.back()[output].width;
}

double Scorer::code_of(Index column, std::string_view level) const {
  const std::vector<Levels>& levels = description().levels;
  if (column < 0 || column >= std::ssize(levels) || levels[column].names.empty()) {
    fail({"column ", column, " has no categories"});
  }
  const auto& [names, is_ordered] = levels[column];
  const auto found =
      is_ordered ? std::ranges::find(names, level) : std::ranges::lower_bound(names, level);
  if (found != names.end() && *found == level) return static_cast<double>(found - names.begin());
  return is_ordered ? std::nan("") : -1;
}

void Scorer::predict(const DataView& data, std::span<std::int32_t> out) const {
  const Step& last = parts_->steps.back();
  if (!last.predict) fail({"this '", kind(), "' model predicts no class or cluster"});
  check_output(out.size(), data.rows());
  parts_->for_each_block(data, [&](Range rows, const DataView& cells) {
    last.predict(cells, out.subspan(rows.first, rows.count));
  });
}

void Scorer::score(Output output, const DataView& data, const OutputView& out) const {
  const Step::Method& method = parts_->steps.back()[output];
  if (!method.call) fail({"this '", kind(), "' model does not give that result"});
  check_output(out, data.rows(), method.width);
  parts_->for_each_block(data, [&](Range rows, const DataView& cells) {
    out.visit(
        [&](auto all) { method.call(cells, all.block(rows.first, 0, rows.count, all.cols)); });
  });
}

}  // namespace covary
