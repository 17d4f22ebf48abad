// For tests/test_serving.py.
//   exchange score MODEL ROWS BYTES   prints every result for the raw rows, as JSON
//   exchange fit ROWS COLUMNS FOLDER  saves models of rows whose last column is a class from 0 to 2
#include <atomic>
#include <covary/covary.hpp>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

using namespace covary;

std::atomic<long> allocations = 0;

template <class T>
std::vector<T> read_cells(const char* path) {
  std::vector<T> cells(std::filesystem::file_size(path) / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(cells.data()), cells.size() * sizeof(T));
  return cells;
}

template <class T>
void score(const Scorer& model, const std::vector<T>& cells) {
  const Index rows = std::ssize(cells) / model.n_features();
  const DataView data(cells.data(), rows, model.n_features());
  long later_allocations = 0;
  const auto twice = [&](const char* name, auto call) {
    call();
    const long before = allocations;
    call();
    later_allocations += allocations - before;
    std::printf("\"%s\": [", name);
  };
  std::printf("{");
  if (model.n_classes() > 0) {
    std::vector<std::int32_t> codes(rows);
    twice("predict", [&] { model.predict(data, codes); });
    const auto& labels = model.description().class_labels;
    for (Index i = 0; i < rows; ++i) {
      const std::string label = labels.empty() ? std::to_string(codes[i]) : labels[codes[i]];
      std::printf("%s\"%s\"", i ? "," : "", label.c_str());
    }
    std::printf("],");
  }
  const char* names[] = {"transform",         "predict_proba", "predict_log_proba",
                         "decision_function", "score_samples", "predict"};
  for (int kind = 0; kind < std::ssize(names); ++kind) {
    const Index width = model.n_outputs(Output(kind));
    if (width == 0) continue;
    std::vector<T> out(rows * width);
    twice(names[kind], [&] { model.score(Output(kind), data, {out.data(), rows, width}); });
    for (Index i = 0; i < rows * width; ++i) {
      out[i] < -1e300 ? std::printf("%s-Infinity", i ? "," : "")
                      : std::printf("%s%.17g", i ? "," : "", out[i]);
    }
    std::printf("],");
  }
  std::printf("\"allocations\": %ld}\n", later_allocations);
}

void fit(const std::vector<double>& cells, Index width, const std::filesystem::path& folder) {
  const Index rows = std::ssize(cells) / width;
  const MatrixView<const double> data{cells.data(), rows, width - 1, width};
  std::vector<std::int32_t> codes;
  for (Index row = 0; row < rows; ++row) codes.push_back(static_cast<int>(data(row, width - 1)));
  const Description about{.class_labels = {"a", "b", "c"}};
  save(fit_tree(data, {codes, 3}), folder / "tree", about);
  save(fit_svc(data, {codes, 3}, {.tol = 1e-9}), folder / "svc", about);

  Matrix scaled(rows, data.cols), scores(rows, 2);
  const StandardScaler scaler = fit_standard_scaler(data);
  scaler.transform(data, scaled);
  const Pca pca = fit_pca(scaled, {.n_components = 2});
  pca.transform(scaled, scores);
  ModelFile::pipeline(
      {ModelFile(scaler), ModelFile(pca), ModelFile(fit_qda(scores, {codes, 3}), about)})
      .save(folder / "pipeline");
}

}  // namespace

#ifdef __GLIBC__
// Eigen allocates with malloc, and so does operator new.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* __libc_calloc(std::size_t count, std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}
#endif

int main(int count, char** arguments) {
  if (count != 5) return 2;
  set_num_threads(1);  // Each further thread has a first call of its own.
  if (std::string_view(arguments[1]) == "fit") {
    fit(read_cells<double>(arguments[2]), std::atoi(arguments[3]), arguments[4]);
  } else if (std::atoi(arguments[4]) == sizeof(float)) {
    score(load(arguments[2]), read_cells<float>(arguments[3]));
  } else {
    score(load(arguments[2]), read_cells<double>(arguments[3]));
  }
}
