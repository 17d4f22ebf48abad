#pragma once

#include <stdexcept>
#include <string>

namespace covary {

enum class ErrorKind {
  value,       ///< An argument breaks a rule, or a model file is damaged.
  degenerate,  ///< The rows are valid, but too few or too alike to determine the model.
  memory,      ///< The job needs more memory than the machine or container has.
  file,        ///< The operating system refused a read or a write.
  cancelled,   ///< The progress callback asked to stop.
  cpu,         ///< The CPU lacks the instructions that this build uses.
};

/// What every function of the library throws. Rows and columns in messages count from 0.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const char* message, int system_code = 0)
      : std::runtime_error(message), kind_(kind), system_code_(system_code) {}

  ErrorKind kind() const noexcept { return kind_; }
  /// The `errno` behind an `ErrorKind::file`.
  int system_code() const noexcept { return system_code_; }

 private:
  ErrorKind kind_;
  int system_code_;
};

}  // namespace covary
