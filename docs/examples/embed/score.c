/* Classifies one row with a saved model or pipeline: score MODEL CELL... */
#include <covary/covary.h>
#include <stdio.h>
#include <stdlib.h>

static void check(covary_status status) {
  if (status == COVARY_OK) return;
  fprintf(stderr, "%s\n", covary_error());
  exit(1);
}

int main(int count, char** words) {
  if (count < 3) {
    fprintf(stderr, "usage: score MODEL CELL...\n");
    return 2;
  }
  covary_model* model;
  check(covary_load(words[1], &model));
  const int64_t columns = count - 2, classes = covary_probability_count(model);
  double* row = malloc((columns + classes) * sizeof(double));
  if (!row) return 1;
  double* probabilities = row + columns;

  for (int64_t column = 0; column < columns; ++column) {
    char *word = words[2 + column], *end;
    if (covary_level_count(model, column) > 0) {
      check(covary_level_code(model, column, word, &row[column]));
      continue;
    }
    row[column] = strtod(word, &end);
    if (end == word || *end) {
      fprintf(stderr, "'%s' is not a number\n", word);
      return 1;
    }
  }

  int32_t code;
  check(covary_predict(model, COVARY_FLOAT64, row, 1, columns, &code));
  const char* label = covary_class_label(model, code);
  printf("class %d %s\n", (int)code, label ? label : "");
  if (classes > 0) {
    check(covary_probabilities(model, COVARY_FLOAT64, row, 1, columns, probabilities));
    printf("probability %.3f\n", probabilities[code]);
  }
  free(row);
  covary_free(model);
  return 0;
}
