// The parts of a model file that are not a model's numbers: names, and the steps of a pipeline.
#include "base/fail.hpp"
#include "covary/model_file.hpp"

namespace covary {
namespace {

std::string step_prefix(std::size_t step) {
  return "steps." + std::to_string(step) + ".";
}

}  // namespace

void ModelFile::describe(const Description& description) {
  put("description.column_names", description.column_names);
  put("description.class_labels", description.class_labels);
  put("description.settings", description.settings);
  if (description.levels.empty()) return;
  std::vector<std::string> names;
  std::vector<std::int32_t> counts, are_ordered;
  for (const Levels& own : description.levels) {
    names.insert(names.end(), own.names.begin(), own.names.end());
    counts.push_back(static_cast<std::int32_t>(own.names.size()));
    are_ordered.push_back(own.is_ordered);
  }
  put("description.levels", names);
  put("description.level_counts", counts);
  put("description.ordered", are_ordered);
}

Description ModelFile::description() const {
  Description result;
  get("description.column_names", result.column_names);
  get("description.class_labels", result.class_labels);
  get("description.settings", result.settings);
  if (!arrays_.contains("description.levels")) return result;
  std::vector<std::string> names;
  std::vector<std::int32_t> counts, are_ordered;
  get("description.levels", names);
  get("description.level_counts", counts);
  get("description.ordered", are_ordered);
  require_intact(counts.size() == are_ordered.size(), "categories");
  auto next = names.begin();
  for (std::size_t col = 0; col < counts.size(); next += counts[col++]) {
    require_intact(counts[col] >= 0 && counts[col] <= names.end() - next, "categories");
    result.levels.push_back({{next, next + counts[col]}, are_ordered[col] != 0});
  }
  return result;
}

ModelFile ModelFile::pipeline(const std::vector<ModelFile>& steps, const std::string& settings) {
  if (steps.empty()) fail({"a pipeline needs at least one step"});
  ModelFile file;
  file.put("kind", std::string(pipeline_kind));
  Description description = steps[0].description();
  description.class_labels = steps.back().description().class_labels;
  description.settings = settings;
  file.describe(description);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].kind() == pipeline_kind) fail({"a pipeline cannot be a step; give its own steps"});
    for (const auto& [name, stored] : steps[i].arrays_)
      file.arrays_[step_prefix(i) + name] = stored;
  }
  return file;
}

std::vector<ModelFile> ModelFile::steps() const {
  std::vector<ModelFile> result;
  while (kind() == pipeline_kind) {
    const std::string prefix = step_prefix(result.size());
    ModelFile step;
    for (auto entry = arrays_.lower_bound(prefix);
         entry != arrays_.end() && entry->first.starts_with(prefix); ++entry) {
      step.arrays_[entry->first.substr(prefix.size())] = entry->second;
    }
    if (step.arrays_.empty()) break;
    result.push_back(std::move(step));
  }
  return result;
}

}  // namespace covary
