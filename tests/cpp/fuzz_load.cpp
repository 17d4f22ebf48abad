// A libFuzzer target: seals any bytes with a valid checksum, loads them, and scores with the model.
#include <zlib.h>

#include <covary/error.hpp>
#include <covary/runtime.hpp>
#include <covary/scorer.hpp>
#include <limits>

using namespace covary;

namespace {

template <class Call>
void allowing_errors(Call call) {
  try {
    call();
  } catch (const Error&) {
  }
}

template <class T>
void score(const Scorer& model, bool has_gap) {
  constexpr Index rows = 9, most_cells = 1 << 16;
  const Index cols = model.n_features();
  if (cols > most_cells) return;
  std::vector<T> cells(rows * cols);
  for (Index i = 0; i < rows * cols; ++i) cells[i] = static_cast<T>(i * 7 % 11) / 2;
  if (has_gap) cells.at(0) = std::numeric_limits<T>::quiet_NaN();
  const DataView data(cells.data(), rows, cols);
  allowing_errors([&] {
    std::int32_t codes[rows];
    model.predict(data, codes);
    for (const std::int32_t code : codes) {
      if (code < 0 || code >= model.n_classes()) std::abort();
    }
  });
  for (int kind = 0; kind <= static_cast<int>(Output::targets); ++kind) {
    const Index width = model.n_outputs(Output(kind));
    std::vector<T> out(rows * width);
    if (width > 0)
      allowing_errors([&] { model.score(Output(kind), data, {out.data(), rows, width}); });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  set_num_threads(1);
  std::vector<std::uint8_t> bytes(data, data + size);
  if (size >= 4) {
    const auto sum = crc32(0, data, static_cast<unsigned>(size - 4));
    for (int i = 0; i < 4; ++i) bytes[size - 4 + i] = static_cast<std::uint8_t>(sum >> 8 * i);
  }
  allowing_errors([&] {
    const Scorer model = load(std::as_bytes(std::span(bytes)));
    score<double>(model, false);
    score<float>(model, size % 2);
  });
  return 0;
}
