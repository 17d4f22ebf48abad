#include "covary/scorer.hpp"

namespace covary {

Scorer load(const std::filesystem::path& path) {
  return Scorer(ModelFile::open(path));
}

Scorer load(std::span<const std::byte> bytes) {
  return Scorer(ModelFile::from_bytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

}  // namespace covary
