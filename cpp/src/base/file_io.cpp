#include "base/file_io.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "base/fail.hpp"
#include "covary/runtime.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace covary {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void require_success(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

File open_file(const fs::path& path, bool create) {
#ifdef _WIN32
  File file(_wfopen(path.c_str(), create ? L"wbx" : L"rb"));
#else
  File file(std::fopen(path.c_str(), create ? "wbx" : "rb"));
#endif
  require_success(file != nullptr);
  return file;
}

void flush_to_disk(std::FILE* file) {
  require_success(std::fflush(file) == 0);
#ifdef _WIN32
  require_success(_commit(_fileno(file)) == 0);
#else
  require_success(fsync(fileno(file)) == 0);
#endif
}

[[noreturn]] void fail_file(const char* action, const fs::path& path, std::error_code code) {
  const std::u8string name = path.u8string();
  const std::string message = std::string("cannot ") + action + " '" +
                              std::string(name.begin(), name.end()) + "': " + code.message();
  throw Error(ErrorKind::file, message.c_str(), code.default_error_condition().value());
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t most) {
  try {
    const auto size = std::min<std::uintmax_t>(most, fs::file_size(path));
    require_memory(2.0 * static_cast<double>(size), "reading the file", "use a larger machine");
    std::string bytes(size, '\0');
    const File file = open_file(path, false);
    bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
    require_success(!std::ferror(file.get()));
    return bytes;
  } catch (const std::system_error& error) {
    fail_file("read", path, error.code());
  }
}

void replace_file(const fs::path& path, std::string_view bytes) {
  fs::path draft;
  try {
    const fs::path target = fs::weakly_canonical(path);  // Writes through a link, not over it.
    const fs::file_status earlier = fs::status(target);
    if (fs::is_other(earlier)) throw std::system_error(EINVAL, std::generic_category());
    draft = target.parent_path() / (".covary-" + std::to_string(std::random_device()()) + ".tmp");
    File file = open_file(draft, true);
    if (fs::is_regular_file(earlier)) fs::permissions(draft, earlier.permissions());
    require_success(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
    flush_to_disk(file.get());
    require_success(std::fclose(file.release()) == 0);
    fs::rename(draft, target);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    fail_file("write", path, error.code());
  }
}

}  // namespace covary
