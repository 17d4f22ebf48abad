#include "covary/labels.hpp"

#include <array>
#include <cstring>
#include <string_view>
#include <unordered_map>

namespace covary {
namespace {

constexpr Index narrow_classes = 256;

/// Codes in order of first appearance. Labels repeat, so a small direct table answers nearly every
/// look-up before the map is asked.
template <class Key>
class Dictionary {
 public:
  std::int32_t code(Key key) {
    Entry& entry = recent_[(std::hash<Key>{}(key) * 0x9e3779b97f4a7c15) >> (64 - recent_bits)];
    if (entry.code < 0 || entry.key != key) {
      entry = {key, all_.try_emplace(key, static_cast<std::int32_t>(all_.size())).first->second};
    }
    return entry.code;
  }

 private:
  static constexpr int recent_bits = 8;
  struct Entry {
    Key key{};
    std::int32_t code = -1;
  };
  std::array<Entry, 1 << recent_bits> recent_;
  std::unordered_map<Key, std::int32_t> all_;
};

template <class Word>
std::uint64_t read_word(const std::byte* item) {
  Word word;
  std::memcpy(&word, item, sizeof word);
  return word;
}

}  // namespace

LabelCodes::LabelCodes(MatrixView<const std::byte> items) : narrow_(items.rows) {
  const auto encode = [&, items](auto key_of) {
    Dictionary<decltype(key_of(items.data))> dictionary;
    Index row = 0;
    const auto fill = [&](auto* codes, Index most) {
      for (Index known = std::ssize(first_rows_), i = row; i < items.rows; ++i) {
        const std::int32_t code = dictionary.code(key_of(&items(i, 0)));
        if (code == known) {
          if (known++ == most) return i;
          first_rows_.push_back(i);
        }
        codes[i] = code;
      }
      return items.rows;
    };
    row = fill(narrow_.data(), narrow_classes);
    if (row == items.rows) return;
    widen();
    fill(wide_.data(), items.rows);
  };
  if (items.cols == 8) {
    encode([](const std::byte* item) { return read_word<std::uint64_t>(item); });
  } else if (items.cols == 4) {
    encode([](const std::byte* item) { return read_word<std::uint32_t>(item); });
  } else if (items.cols == 1) {
    encode([](const std::byte* item) { return read_word<std::uint8_t>(item); });
  } else {
    encode([&](const std::byte* item) {
      return std::string_view(reinterpret_cast<const char*>(item), items.cols);
    });
  }
  classes_ = std::ssize(first_rows_);
}

void LabelCodes::widen() {
  wide_.assign(narrow_.begin(), narrow_.end());
  narrow_ = {};
}

void LabelCodes::renumber(std::span<const Index> new_codes, Index classes) {
  if (classes > narrow_classes && wide_.empty()) widen();
  for (auto& code : narrow_) code = static_cast<std::uint8_t>(new_codes[code]);
  for (auto& code : wide_) code = static_cast<std::int32_t>(new_codes[code]);
  classes_ = classes;
}

LabelView LabelCodes::view() const {
  return wide_.empty() ? LabelView(narrow_, classes_) : LabelView(wide_, classes_);
}

}  // namespace covary
