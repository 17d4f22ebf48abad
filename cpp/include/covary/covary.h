/* Scoring a saved model or pipeline from C, or from any language that can call it.
 *
 * A model may be used from many threads at once. Text is UTF-8, and lives as long as its model.
 * Rows are contiguous, one after the other. NaN is a missing cell, where the model takes those. */
#ifndef COVARY_H
#define COVARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct covary_model covary_model;

typedef enum {
  COVARY_OK,
  COVARY_BAD_VALUE, /* An argument or a cell is wrong, or the model's file is damaged. */
  COVARY_NO_MEMORY,
  COVARY_BAD_FILE, /* The system refused to read it. */
  COVARY_BAD_CPU,  /* It lacks the instructions that this build uses. */
  COVARY_FAILED
} covary_status;

typedef enum { COVARY_FLOAT32, COVARY_FLOAT64 } covary_type;

/* Why this thread's latest failed call failed. */
const char* covary_error(void);

/* On failure these set *model to NULL. */
covary_status covary_load(const char* path, covary_model** model);
covary_status covary_load_bytes(const void* bytes, size_t size, covary_model** model);
void covary_free(covary_model* model);

/* For the whole process, the caller's thread included. 0 restores the default. */
covary_status covary_set_threads(int count);

/* A count is 0, and a text NULL, for what the model does not have. */
const char* covary_kind(const covary_model* model);
int64_t covary_column_count(const covary_model* model);
const char* covary_column_name(const covary_model* model, int64_t column);
int64_t covary_level_count(const covary_model* model, int64_t column);
const char* covary_level(const covary_model* model, int64_t column, int64_t code);
int64_t covary_class_count(const covary_model* model);
const char* covary_class_label(const covary_model* model, int64_t code);
int64_t covary_probability_count(const covary_model* model);
int64_t covary_transform_count(const covary_model* model);
/* The cell that stands for a category, whether the model has seen it or not. */
covary_status covary_level_code(const covary_model* model, int64_t column, const char* level,
                                double* cell);

/* `out` has room for a code for each row. */
covary_status covary_predict(const covary_model* model, covary_type type, const void* cells,
                             int64_t rows, int64_t columns, int32_t* out);
/* `out` has the type of `cells`, and room for the count above for each row. */
covary_status covary_probabilities(const covary_model* model, covary_type type, const void* cells,
                                   int64_t rows, int64_t columns, void* out);
covary_status covary_transform(const covary_model* model, covary_type type, const void* cells,
                               int64_t rows, int64_t columns, void* out);

#ifdef __cplusplus
}
#endif

#endif
