#include "base/machine.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "covary/runtime.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace covary {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control group and its ancestors, whose limits all apply.
/// Covers cgroup v2, and v1's hierarchy for `controller`. Empty where there are no cgroups.
std::vector<fs::path> control_groups(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream listing("/proc/self/cgroup");
  for (std::string line; std::getline(listing, line);) {  // "id:controllers:path"
    const auto first = line.find(':') + 1, second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!listed && !controllers.empty()) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// The number at `position` in a limit file; infinity if it is absent, "max" or -1.
double read_limit(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  double value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? value : std::numeric_limits<double>::infinity();
}

}  // namespace

Index allowed_cpus() {
  double cpus = std::max(1u, std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t affinity;
  if (sched_getaffinity(0, sizeof affinity, &affinity) == 0) cpus = CPU_COUNT(&affinity);
#endif
  const auto limit_by = [&](double quota, double period) {
    if (std::isfinite(quota) && std::isfinite(period)) cpus = std::min(cpus, quota / period);
  };
  for (const fs::path& group : control_groups("cpu")) {
    limit_by(read_limit(group / "cpu.max"), read_limit(group / "cpu.max", 1));
    limit_by(read_limit(group / "cpu.cfs_quota_us"), read_limit(group / "cpu.cfs_period_us"));
  }
  return static_cast<Index>(std::ceil(cpus));
}

static double allowed_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&status);
  double bytes = static_cast<double>(status.ullTotalPhys);
#else
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0) bytes = std::min<double>(bytes, limit.rlim_cur);
#endif
  for (const fs::path& group : control_groups("memory")) {
    bytes = std::min(
        {bytes, read_limit(group / "memory.max"), read_limit(group / "memory.limit_in_bytes")});
  }
  return bytes;
}

bool fits_in_memory(double bytes) {
  constexpr double always_available = 64e6;  // Spares small jobs the reading of the limits.
  return bytes <= always_available || bytes <= allowed_memory();
}

void require_memory(double bytes, std::string_view job, std::string_view way_out) {
  if (fits_in_memory(bytes)) return;
  const auto gigabytes = [](double size) { return std::round(size / 1e7) / 100; };
  fail(ErrorKind::memory, {job, " needs ", gigabytes(bytes), " GB of memory, and this process has ",
                           gigabytes(allowed_memory()), " GB; ", way_out});
}

}  // namespace covary
