// The module that Python asks which of the CPU levels' modules it may import.
#include <Python.h>

#include "base/cpu.hpp"

namespace {

int fill(PyObject* module) {
  if (PyModule_AddIntConstant(module, "host_level", covary::host_cpu_level()) < 0) return -1;
  return PyModule_AddStringConstant(module, "built_levels", COVARY_BUILT_LEVELS);
}

PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(fill)}, {0, nullptr}};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, nullptr, slots, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  return PyModuleDef_Init(&definition);
}
