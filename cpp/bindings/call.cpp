#include "call.hpp"

#include <thread>

namespace covary::bindings {
namespace {

/// Before 3.14, Python ends a thread that asks for the GIL during shutdown by unwinding its stack,
/// which would abort the process. Such a thread is parked instead, as later versions do.
PYBIND11_NOINLINE void take_gil(PyThreadState* state) {
  struct ParkIfUnwound {
    bool returned = false;
    ~ParkIfUnwound() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

class HeldGil {
 public:
  HeldGil() { take_gil(PyGILState_GetThisThreadState()); }
  ~HeldGil() { PyEval_SaveThread(); }
};

}  // namespace

ReleasedGil::~ReleasedGil() {
  take_gil(state_);
}

std::function<bool(const Progress&)> progress_callback(py::handle observer) {
  return [observer = observer.is_none() ? py::handle() : observer](const Progress& progress) {
    const bool is_heartbeat = progress.stage.empty();
    if (!is_heartbeat && !observer) return true;
    const HeldGil held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!is_heartbeat) observer(progress.stage, progress.step, progress.steps, progress.objective);
    return true;
  };
}

}  // namespace covary::bindings
