#include "call.hpp"

namespace covary::bindings {

std::function<bool(const Progress&)> progress_callback(py::handle observer) {
  return [observer = observer.is_none() ? py::handle() : observer](const Progress& progress) {
    const bool is_heartbeat = progress.stage.empty();
    if (!is_heartbeat && !observer) return true;
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!is_heartbeat) observer(progress.stage, progress.step, progress.steps, progress.objective);
    return true;
  };
}

}  // namespace covary::bindings
