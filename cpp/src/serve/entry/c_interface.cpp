#include <cstdio>

#include "base/fail.hpp"
#include "covary/covary.h"
#include "covary/runtime.hpp"
#include "covary/scorer.hpp"

struct covary_model : covary::Scorer {};

namespace {

using covary::Index;
using covary::Output;

thread_local char error_text[1024] = "";

covary_status failure(covary_status status, const char* text) noexcept {
  std::snprintf(error_text, sizeof error_text, "%s", text);
  return status;
}

template <class Work>
covary_status guarded(Work work) noexcept {
  try {
    work();
    return COVARY_OK;
  } catch (const covary::Error& error) {
    using enum covary::ErrorKind;
    const covary::ErrorKind kind = error.kind();
    return failure(kind == memory ? COVARY_NO_MEMORY
                   : kind == file ? COVARY_BAD_FILE
                   : kind == cpu  ? COVARY_BAD_CPU
                                  : COVARY_BAD_VALUE,
                   error.what());
  } catch (const std::bad_alloc&) {
    return failure(COVARY_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failure(COVARY_FAILED, error.what());
  } catch (...) {
    return failure(COVARY_FAILED, "an unknown error");
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (!pointer) covary::fail({name, " is NULL"});
  return pointer;
}

template <class Load>
covary_status load_into(covary_model** model, Load load) noexcept {
  return guarded([&] {
    *required(model, "model") = nullptr;
    *model = new covary_model{load()};
  });
}

/// Calls `work(data, zero)`, with a zero of the cells' type.
template <class Work>
covary_status with_rows(const covary_model* model, covary_type type, const void* cells, Index rows,
                        Index columns, const void* out, Work work) noexcept {
  return guarded([&] {
    required(model, "model");
    if (rows < 0) covary::fail({"rows cannot be negative; got ", rows});
    if (rows == 0) return;
    required(cells, "cells");
    required(out, "out");
    if (type == COVARY_FLOAT32)
      return work(covary::DataView(static_cast<const float*>(cells), rows, columns), 0.0f);
    if (type == COVARY_FLOAT64)
      return work(covary::DataView(static_cast<const double*>(cells), rows, columns), 0.0);
    covary::fail({"type must be COVARY_FLOAT32 or COVARY_FLOAT64"});
  });
}

covary_status score(Output output, const covary_model* model, covary_type type, const void* cells,
                    Index rows, Index columns, void* out) noexcept {
  return with_rows(
      model, type, cells, rows, columns, out, [&]<class T>(const covary::DataView& data, T) {
        model->score(output, data, {static_cast<T*>(out), rows, model->n_outputs(output)});
      });
}

const char* text_at(const std::vector<std::string>& texts, Index place) {
  return place >= 0 && place < std::ssize(texts) ? texts[place].c_str() : nullptr;
}

}  // namespace

const char* covary_error() {
  return error_text;
}

covary_status covary_load(const char* path, covary_model** model) {
  return load_into(model, [&] {
    const std::string_view text = required(path, "path");
    return covary::load(std::u8string(text.begin(), text.end()));
  });
}

covary_status covary_load_bytes(const void* bytes, size_t size, covary_model** model) {
  return load_into(model, [&] {
    return covary::load(std::span(static_cast<const std::byte*>(required(bytes, "bytes")), size));
  });
}

void covary_free(covary_model* model) {
  delete model;
}

covary_status covary_set_threads(int count) {
  return guarded([&] { covary::set_num_threads(count); });
}

const char* covary_kind(const covary_model* model) {
  return model ? model->kind().c_str() : nullptr;
}

int64_t covary_column_count(const covary_model* model) {
  return model ? model->n_features() : 0;
}

const char* covary_column_name(const covary_model* model, int64_t column) {
  return model ? text_at(model->description().column_names, column) : nullptr;
}

int64_t covary_level_count(const covary_model* model, int64_t column) {
  const bool has_column = model && column >= 0 && column < std::ssize(model->description().levels);
  return has_column ? std::ssize(model->description().levels[column].names) : 0;
}

const char* covary_level(const covary_model* model, int64_t column, int64_t code) {
  return covary_level_count(model, column)
             ? text_at(model->description().levels[column].names, code)
             : nullptr;
}

int64_t covary_class_count(const covary_model* model) {
  return model ? model->n_classes() : 0;
}

const char* covary_class_label(const covary_model* model, int64_t code) {
  return model ? text_at(model->description().class_labels, code) : nullptr;
}

int64_t covary_probability_count(const covary_model* model) {
  return model ? model->n_outputs(Output::probabilities) : 0;
}

int64_t covary_transform_count(const covary_model* model) {
  return model ? model->n_outputs(Output::transform) : 0;
}

covary_status covary_level_code(const covary_model* model, int64_t column, const char* level,
                                double* cell) {
  return guarded([&] {
    *required(cell, "cell") = required(model, "model")->code_of(column, required(level, "level"));
  });
}

covary_status covary_predict(const covary_model* model, covary_type type, const void* cells,
                             int64_t rows, int64_t columns, int32_t* out) {
  return with_rows(model, type, cells, rows, columns, out, [&](const covary::DataView& data, auto) {
    model->predict(data, std::span(out, rows));
  });
}

covary_status covary_probabilities(const covary_model* model, covary_type type, const void* cells,
                                   int64_t rows, int64_t columns, void* out) {
  return score(Output::probabilities, model, type, cells, rows, columns, out);
}

covary_status covary_transform(const covary_model* model, covary_type type, const void* cells,
                               int64_t rows, int64_t columns, void* out) {
  return score(Output::transform, model, type, cells, rows, columns, out);
}
