#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace covary {

/// The file's first `most` bytes, or all if it is shorter.
std::string read_file(const std::filesystem::path& path, std::size_t most = std::string::npos);

/// Writes a sibling file, flushes it to the disk, and renames it over `path`.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace covary
