#include "model.hpp"

PYBIND11_MODULE(_covary_core, module) {
  using namespace covary::bindings;
  register_runtime(module);
  register_model_file(module);
  register_chunks(module);
  register_reduce(module);
  register_factor(module);
  register_manifold(module);
  register_scaling(module);
  register_cluster(module);
  register_mixture(module);
  register_classify(module);
  register_machines(module);
  register_tour(module);
  register_prepare(module);
}
