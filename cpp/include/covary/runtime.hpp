// What applies to every method: threads, progress and cancelling, memory, and facts of the build.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "covary/matrix.hpp"

namespace covary {

/// Sets the threads that one call may use, the caller's included. Results do not depend on it.
/// 0 restores the default: `COVARY_NUM_THREADS`, else the CPUs that affinity, the container's
/// quota and `OMP_NUM_THREADS` allow.
void set_num_threads(Index count);
Index num_threads();

/// Throws `ErrorKind::memory`, naming `job` and `way_out`, if the process can never have `bytes`.
void require_memory(double bytes, std::string_view job, std::string_view way_out);

struct Progress {
  std::string_view stage;  ///< Empty for a heartbeat, which only offers the chance to cancel.
  Index step = 0;
  Index steps = 0;  ///< The most that `step` can reach.
  double objective = 0;
};

/// While it lives, the library calls `callback` on this thread after each iteration of a method,
/// and about 20 times a second in between. Returning false throws `ErrorKind::cancelled`.
class ProgressScope {
 public:
  explicit ProgressScope(std::function<bool(const Progress&)> callback);
  ~ProgressScope();
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;

 private:
  friend void report(const Progress& progress);
  friend void heartbeat();

  std::function<bool(const Progress&)> callback_;
  std::chrono::steady_clock::time_point last_heartbeat_;
  ProgressScope* outer_;
};

/// How an iteration ended. Running out of iterations is a status, not an error.
struct Convergence {
  bool converged = true;
  Index iterations = 0;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("converged", self.converged);
    visit("iterations", self.iterations);
  }
};

struct BuildInfo {
  std::string version;
  std::string cpu_level;  ///< "baseline", or on x86-64 "v3" (AVX2) or "v4" (AVX-512).
  std::string compiler;
  std::string eigen;
};

BuildInfo build_info();

}  // namespace covary
