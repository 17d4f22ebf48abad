// Scoring any saved model or pipeline, without knowing its type.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "covary/model_file.hpp"

namespace covary {

/// The results that are rows of numbers.
enum class Output {
  transform,
  probabilities,
  log_probabilities,
  decisions,    ///< A classifier's `decision_function`.
  log_density,  ///< One column.
  targets,      ///< What CCA predicts.
};

/// Safe from any number of threads. Copies share the model. A pipeline takes the rows through all
/// its steps a block at a time.
class Scorer {
 public:
  explicit Scorer(const ModelFile& file);

  const std::string& kind() const;
  const Description& description() const;
  Index n_features() const;
  /// The classes or clusters that `predict` chooses among; 0 if the model does not predict.
  Index n_classes() const;
  /// The columns of a result; 0 if the model does not give it.
  Index n_outputs(Output output) const;
  /// The cell that stands for a category: -1 if it is new, or NaN if the column is also ordered.
  double code_of(Index column, std::string_view level) const;

  /// Codes, which index `description().class_labels` if there are any.
  void predict(const DataView& data, std::span<std::int32_t> out) const;
  void score(Output output, const DataView& data, const OutputView& out) const;
  void predict_proba(const DataView& data, const OutputView& out) const {
    score(Output::probabilities, data, out);
  }
  void transform(const DataView& data, const OutputView& out) const {
    score(Output::transform, data, out);
  }

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

Scorer load(const std::filesystem::path& path);
Scorer load(std::span<const std::byte> bytes);

}  // namespace covary
