#include <utility>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "covary/runtime.hpp"

namespace covary {
namespace {

constexpr auto heartbeat_interval = std::chrono::milliseconds(50);

thread_local ProgressScope* current_scope = nullptr;

}  // namespace

ProgressScope::ProgressScope(std::function<bool(const Progress&)> callback)
    : callback_(std::move(callback)),
      last_heartbeat_(std::chrono::steady_clock::now()),
      outer_(std::exchange(current_scope, this)) {}

ProgressScope::~ProgressScope() {
  current_scope = outer_;
}

void report(const Progress& progress) {
  if (current_scope && !current_scope->callback_(progress)) {
    fail(ErrorKind::cancelled, {"cancelled by the progress callback"});
  }
}

void heartbeat() {
  if (!current_scope) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - current_scope->last_heartbeat_ < heartbeat_interval) return;
  current_scope->last_heartbeat_ = now;
  report({});
}

}  // namespace covary
