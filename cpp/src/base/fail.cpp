#include "base/fail.hpp"

#include <cstdio>

namespace covary {

Text::Text(double number) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.6g", number);
  text = digits;
}

void fail(ErrorKind kind, std::initializer_list<Text> message) {
  std::string joined;
  for (const Text& piece : message) joined += piece.text;
  throw Error(kind, joined.c_str());
}

void fail(std::initializer_list<Text> message) {
  fail(ErrorKind::value, message);
}

void require_intact(bool holds, std::string_view part) {
  if (!holds) fail({"the model is damaged: its ", part, " are not valid"});
}

}  // namespace covary
