// Scores one tumour with the pipeline that triage.py saves.
#include <covary/covary.hpp>
#include <cstdint>
#include <iostream>

int main() try {
  const covary::Scorer model = covary::load("triage.covary");  // Or its bytes.
  const double row[] = {17.5, 22.0, model.code_of(2, "rough")};
  std::int32_t code[1];
  model.predict({row, 1, 3}, code);
  std::cout << model.description().class_labels[code[0]] << '\n';
} catch (const covary::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
