#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include "covary/error.hpp"

namespace covary {

/// One piece of a message. Python shows "column 3" by name, so write that only of input columns.
struct Text {
  Text(const char* words) : text(words) {}
  Text(std::string_view words) : text(words) {}
  Text(const std::string& words) : text(words) {}
  Text(std::integral auto number) : text(std::to_string(number)) {}
  Text(double number);

  std::string text;
};

[[noreturn]] void fail(ErrorKind kind, std::initializer_list<Text> message);
[[noreturn]] void fail(std::initializer_list<Text> message);

/// For a model's `validate`: throws that the model is damaged, naming `part`, unless `holds`.
void require_intact(bool holds, std::string_view part);

}  // namespace covary
