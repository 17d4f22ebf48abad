#include "covary/model_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/fail.hpp"
#include "base/file_io.hpp"

namespace covary {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Index) == 8);

constexpr std::string_view magic =
    "\x89"
    "COVARY\n";
constexpr std::uint32_t format_version = 1;

/// CRC-32 as in zlib and PNG, eight bytes a step.
std::uint32_t checksum(std::string_view bytes) {
  static constexpr auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> result{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t value = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
        table[byte] = value;
      }
    }
    return result;
  }();
  std::uint32_t sum = ~0u;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word;
    std::memcpy(&word, bytes.data(), 8);
    word ^= sum;
    sum = 0;
    for (int i = 0; i < 8; ++i) sum ^= tables[7 - i][word >> 8 * i & 255];
  }
  for (const unsigned char byte : bytes) sum = sum >> 8 ^ tables[0][(sum ^ byte) & 255];
  return ~sum;
}

void require_whole(bool holds, std::string_view cause, std::string_view name = "") {
  if (!holds) fail({"the model file is damaged: ", cause, name});
}

void require_magic(std::string_view bytes) {
  if (!bytes.starts_with(magic)) fail({"this is not a covary model file"});
}

std::string_view take(std::string_view& bytes, std::size_t count) {
  require_whole(count <= bytes.size(), "it ends early");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

template <class T>
T take(std::string_view& bytes) {
  T value;
  std::memcpy(&value, take(bytes, sizeof value).data(), sizeof value);
  return value;
}

template <class T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
void copy_cells(const std::string& bytes, T* cells, const std::string& name) {
  std::ranges::copy(bytes, reinterpret_cast<char*>(cells));
  if constexpr (std::is_floating_point_v<T>) {
    const auto finite = [](T cell) { return std::isfinite(cell); };
    require_whole(std::all_of(cells, cells + bytes.size() / sizeof(T), finite),
                  "NaN or infinity in ", name);
  }
}

template <class T>
std::vector<T> cells_of(const std::string& bytes, const std::string& name) {
  std::vector<T> cells(bytes.size() / sizeof(T));
  copy_cells(bytes, cells.data(), name);
  return cells;
}

template <class T>
T only_cell(const std::string& bytes, const std::string& name) {
  require_whole(bytes.size() == sizeof(T), "not one number in ", name);
  return cells_of<T>(bytes, name)[0];
}

}  // namespace

Index ModelFile::width(Type type) {
  require_whole(type >= Type::float64 && type <= Type::utf8, "an array has an unknown type");
  return type == Type::utf8 ? 1 : type == Type::int32 ? 4 : 8;
}

std::string ModelFile::to_bytes() const {
  std::string bytes(magic);
  append(bytes, format_version);
  for (const auto& [name, stored] : arrays_) {
    append(bytes, static_cast<std::uint32_t>(name.size()));
    bytes += name;
    append(bytes, stored.type);
    append(bytes, stored.rows);
    append(bytes, stored.cols);
    bytes += stored.bytes;
  }
  append(bytes, checksum(bytes));
  return bytes;
}

ModelFile ModelFile::from_bytes(std::string_view bytes) {
  require_supported_cpu();
  require_magic(bytes);
  std::string_view rest = bytes.substr(magic.size());
  if (const auto version = take<std::uint32_t>(rest); version > format_version) {
    fail({"the model file has format version ", version, ", from a newer covary or from damage; ",
          "this covary reads up to version ", format_version});
  }
  const std::string_view checked = take(bytes, bytes.size() - sizeof(std::uint32_t));
  require_whole(take<std::uint32_t>(bytes) == checksum(checked), "its checksum does not match");
  rest = take(rest, rest.size() - sizeof(std::uint32_t));

  ModelFile file;
  while (!rest.empty()) {
    const std::string name(take(rest, take<std::uint32_t>(rest)));
    const auto type = take<Type>(rest);
    const auto rows = take<Index>(rest);
    const auto cols = take<Index>(rest);
    const Index room = std::ssize(rest) / width(type);
    require_whole(rows >= 0 && cols >= 0 && (rows == 0 || cols <= room / rows),
                  "an array has an impossible shape");
    file.put_array(name, type, rows, cols, take(rest, rows * cols * width(type)).data());
  }
  return file;
}

ModelFile ModelFile::open(const std::filesystem::path& path) {
  require_magic(read_file(path, magic.size()));
  return from_bytes(read_file(path));
}

void ModelFile::save(const std::filesystem::path& path) const {
  replace_file(path, to_bytes());
}

std::string ModelFile::kind() const {
  return array("kind", Type::utf8).bytes;
}

Index ModelFile::bytes() const {
  Index total = 0;
  for (const auto& [name, stored] : arrays_) total += std::ssize(stored.bytes);
  return total;
}

void ModelFile::require_kind(std::string_view expected) const {
  if (kind() != expected) fail({"the file holds a '", kind(), "' model, not '", expected, "'"});
}

void ModelFile::put_array(const std::string& name, Type type, Index rows, Index cols,
                          const void* cells) {
  const char* first = static_cast<const char*>(cells);
  arrays_[name] = {type, rows, cols, std::string(first, first + rows * cols * width(type))};
}

const ModelFile::Array& ModelFile::array(const std::string& name, Type type) const {
  const auto found = arrays_.find(name);
  require_whole(found != arrays_.end() && found->second.type == type, "it lacks ", name);
  return found->second;
}

void ModelFile::put(const std::string& name, bool value) {
  put(name, Index{value});
}
void ModelFile::put(const std::string& name, Index value) {
  put_array(name, Type::int64, 1, 1, &value);
}
void ModelFile::put(const std::string& name, double value) {
  put_array(name, Type::float64, 1, 1, &value);
}
void ModelFile::put(const std::string& name, const Vector& value) {
  put_array(name, Type::float64, 1, std::ssize(value), value.data());
}
void ModelFile::put(const std::string& name, const Matrix& value) {
  put_array(name, Type::float64, value.rows(), value.cols(), value.data());
}
void ModelFile::put(const std::string& name, const std::vector<std::int32_t>& value) {
  put_array(name, Type::int32, 1, std::ssize(value), value.data());
}
void ModelFile::put(const std::string& name, const std::string& value) {
  put_array(name, Type::utf8, 1, std::ssize(value), value.data());
}
void ModelFile::put(const std::string& name, const std::vector<std::string>& value) {
  std::string joined;
  std::vector<Index> lengths;
  for (const std::string& text : value) {
    joined += text;
    lengths.push_back(std::ssize(text));
  }
  put(name, joined);
  put_array(name + ".lengths", Type::int64, 1, std::ssize(lengths), lengths.data());
}

void ModelFile::get(const std::string& name, bool& value) const {
  value = only_cell<Index>(array(name, Type::int64).bytes, name) != 0;
}
void ModelFile::get(const std::string& name, Index& value) const {
  value = only_cell<Index>(array(name, Type::int64).bytes, name);
}
void ModelFile::get(const std::string& name, double& value) const {
  value = only_cell<double>(array(name, Type::float64).bytes, name);
}
void ModelFile::get(const std::string& name, Vector& value) const {
  value = cells_of<double>(array(name, Type::float64).bytes, name);
}
void ModelFile::get(const std::string& name, Matrix& value) const {
  const Array& stored = array(name, Type::float64);
  value = Matrix(stored.rows, stored.cols);
  copy_cells(stored.bytes, value.data(), name);
}
void ModelFile::get(const std::string& name, std::vector<std::int32_t>& value) const {
  value = cells_of<std::int32_t>(array(name, Type::int32).bytes, name);
}
void ModelFile::get(const std::string& name, std::string& value) const {
  value = array(name, Type::utf8).bytes;
}
void ModelFile::get(const std::string& name, std::vector<std::string>& value) const {
  std::string_view joined = array(name, Type::utf8).bytes;
  value.clear();
  for (const Index length : cells_of<Index>(array(name + ".lengths", Type::int64).bytes, name)) {
    value.emplace_back(take(joined, length));
  }
}

}  // namespace covary
