// The model file: one container of named, typed arrays. docs/model-file.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "covary/matrix.hpp"

namespace covary {

/// The categories of a column. Each is scored as its place among the `names`.
struct Levels {
  std::vector<std::string> names;  ///< None for a column of numbers. Sorted, unless `is_ordered`.
  bool is_ordered = false;
};

/// What a file says about a model beyond its numbers. Every part may be empty.
struct Description {
  std::vector<std::string> column_names = {};
  std::vector<std::string> class_labels = {};  ///< As text, in the order of the class codes.
  std::string settings = {};                   ///< JSON, from which Python rebuilds its estimator.
  std::vector<Levels> levels = {};             ///< For each column.
};

/// A struct that lists its fields, from which saving, loading and Python's attributes all follow.
template <class T>
concept HasFields = requires(T& value) { T::fields(value, [](const char*, auto&) {}); };

class ModelFile {
 public:
  template <HasFields Model>
  explicit ModelFile(const Model& model, const Description& description = {}) {
    put("kind", std::string(Model::kind));
    describe(description);
    put("model", model);
  }

  static constexpr std::string_view pipeline_kind = "pipeline";
  /// Models that each take what the one before gives. The columns are described as for the first,
  /// and the classes as for the last.
  static ModelFile pipeline(const std::vector<ModelFile>& steps, const std::string& settings = {});
  /// Of a pipeline; otherwise none.
  std::vector<ModelFile> steps() const;

  static ModelFile from_bytes(std::string_view bytes);
  static ModelFile open(const std::filesystem::path& path);
  std::string to_bytes() const;
  /// Replaces `path` in one step, so a failure leaves the earlier file whole.
  void save(const std::filesystem::path& path) const;

  /// The `kind` of the model inside, such as "pca".
  std::string kind() const;
  Description description() const;
  /// Of all the arrays.
  Index bytes() const;

  /// The model inside, checked for all that scoring relies on.
  template <HasFields Model>
  Model model() const {
    require_kind(Model::kind);
    Model result;
    get("model", result);
    result.validate();
    return result;
  }

 private:
  enum class Type : std::uint8_t { float64 = 1, int64 = 2, int32 = 3, utf8 = 4 };
  struct Array {
    Type type;
    Index rows;
    Index cols;
    std::string bytes;
  };

  ModelFile() = default;
  static Index width(Type type);
  void describe(const Description& description);
  void require_kind(std::string_view expected) const;
  void put_array(const std::string& name, Type type, Index rows, Index cols, const void* cells);
  const Array& array(const std::string& name, Type type) const;

  void put(const std::string& name, bool value);
  void put(const std::string& name, Index value);
  void put(const std::string& name, double value);
  void put(const std::string& name, const Vector& value);
  void put(const std::string& name, const Matrix& value);
  void put(const std::string& name, const std::vector<std::int32_t>& value);
  void put(const std::string& name, const std::string& value);
  void put(const std::string& name, const std::vector<std::string>& value);
  template <HasFields Part>
  void put(const std::string& name, const Part& part) {
    Part::fields(part, [&](const char* field, auto& value) { put(name + "." + field, value); });
  }

  void get(const std::string& name, bool& value) const;
  void get(const std::string& name, Index& value) const;
  void get(const std::string& name, double& value) const;
  void get(const std::string& name, Vector& value) const;
  void get(const std::string& name, Matrix& value) const;
  void get(const std::string& name, std::vector<std::int32_t>& value) const;
  void get(const std::string& name, std::string& value) const;
  void get(const std::string& name, std::vector<std::string>& value) const;
  template <HasFields Part>
  void get(const std::string& name, Part& part) const {
    Part::fields(part, [&](const char* field, auto& value) { get(name + "." + field, value); });
  }

  std::map<std::string, Array> arrays_;
};

template <HasFields Model>
void save(const Model& model, const std::filesystem::path& path, const Description& about = {}) {
  ModelFile(model, about).save(path);
}

template <HasFields Model>
Model load(const std::filesystem::path& path) {
  return ModelFile::open(path).model<Model>();
}

}  // namespace covary
