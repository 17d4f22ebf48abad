#include <covary/covary.h>
#include <doctest/doctest.h>

#include <atomic>
#include <cmath>
#include <covary/covary.hpp>
#include <numeric>
#include <random>
#include <thread>

using namespace covary;
using doctest::Contains;

namespace {

/// A number and a category, which together tell two classes apart.
struct Table {
  Table() : rows(4000, 2) {
    std::mt19937 engine;
    for (Index row = 0; row < rows.rows(); ++row) {
      rows(row, 0) = std::normal_distribution()(engine);
      rows(row, 1) = row % 3;
      codes.push_back(rows(row, 0) > 0 && row % 3 == 1);
    }
    const TableEncoder encoder = fit_table_encoder(rows, {.categorical = {1}});
    Matrix coded(rows.rows(), encoder.n_components());
    encoder.transform(rows, coded);
    const Description columns{.column_names = {"size", "colour"},
                              .levels = {{}, {{"blue", "red", "tan"}}}};
    const ModelFile tree(fit_tree(coded, {codes, 2}), {.class_labels = {"no", "yes"}});
    bytes = ModelFile::pipeline({ModelFile(encoder, columns), tree}).to_bytes();
  }

  Matrix rows;
  std::vector<std::int32_t> codes;
  std::string bytes;
};

}  // namespace

TEST_CASE_FIXTURE(Table, "C loads, describes and scores a pipeline") {
  covary_model* model;
  REQUIRE(covary_load_bytes(bytes.data(), bytes.size(), &model) == COVARY_OK);
  CHECK(covary_kind(model) == std::string("pipeline"));
  CHECK(covary_column_name(model, 1) == std::string("colour"));
  CHECK(covary_level(model, 1, 2) == std::string("tan"));
  CHECK(!covary_level(model, 0, 0));
  CHECK(!covary_class_label(model, 2));
  double cells[4] = {1, 0, 1, 0}, shares[4];
  covary_level_code(model, 1, "red", &cells[1]);
  covary_level_code(model, 1, "new", &cells[3]);
  CHECK(covary_probabilities(model, COVARY_FLOAT64, cells, 2, 2, shares) == COVARY_OK);
  CHECK(std::vector(shares, shares + 4) == Vector{0, 1, 1, 0});
  const float single[2] = {1, 1};
  std::int32_t code;
  CHECK(covary_predict(model, COVARY_FLOAT32, single, 1, 2, &code) == COVARY_OK);
  CHECK(covary_class_label(model, code) == std::string("yes"));

  CHECK(covary_transform(model, COVARY_FLOAT64, cells, 2, 2, shares) == COVARY_BAD_VALUE);
  CHECK(covary_predict(model, COVARY_FLOAT64, cells, 1, 3, &code) == COVARY_BAD_VALUE);
  CHECK(covary_predict(model, COVARY_FLOAT64, nullptr, 1, 2, &code) == COVARY_BAD_VALUE);
  CHECK(covary_error() == std::string("cells is NULL"));
  covary_free(model);
  CHECK(covary_load_bytes(bytes.data(), 30, &model) == COVARY_BAD_VALUE);
  CHECK(covary_load("absent.covary", &model) == COVARY_BAD_FILE);
  CHECK(!model);
}

TEST_CASE_FIXTURE(Table, "threads score one fresh model while others are fitted") {
  const Scorer model = load(std::as_bytes(std::span(bytes)));
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      std::vector<std::int32_t> found(codes.size());
      for (int round = 0; round < 5; ++round) {
        model.predict(rows, found);
        right += found == codes;
      }
    });
  }
  const auto accuracy = [&](const Classifier& fitted) {
    std::vector<std::int32_t> found(codes.size());
    fitted.predict(rows, found);
    return std::inner_product(found.begin(), found.end(), codes.begin(), 0.0, std::plus(),
                              std::equal_to()) /
           found.size();
  };
  CHECK(accuracy(fit_svc(rows, {codes, 2}, {.probability = true})) > 0.98);
  CHECK(accuracy(fit_network(rows, {codes, 2}, {.learning_rate = 0.02, .max_iter = 10})) > 0.98);
  CHECK(accuracy(fit_qda(rows, {codes, 2}, {.reg_param = 0.01})) > 0.9);
  CHECK(accuracy(fit_linear_svc(rows, {codes, 2})) > 0.75);
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 20);
}

TEST_CASE_FIXTURE(Table, "steps that do not fit, and bad cells, are named") {
  const ModelFile scaler(fit_standard_scaler(rows)), line(fit_pca(rows, {.n_components = 1}));
  CHECK_THROWS_WITH_AS(Scorer(ModelFile::pipeline({line, scaler})), Contains("gives 1 columns"),
                       Error);
  rows(3210, 1) = std::nan("");
  Matrix out(rows.rows(), 1);
  CHECK_THROWS_WITH_AS(Scorer(ModelFile::pipeline({scaler, line})).transform(rows, out),
                       Contains("NaN at row 3210, column 1"), Error);
}

TEST_CASE_FIXTURE(Table, "pursuit finds the column of three values, and a tour ends there") {
  const ProjectionPursuit model =
      fit_projection_pursuit(rows, {.index = "hermite", .n_components = 1});
  CHECK(std::abs(model.directions(0, 0)) < 0.02);
  CHECK(model.noise_reference(5).p_values[0] < 1e-6);
  const TourPath path = tour_through(grand_tour(5, 2, 0.5), 0.1);
  CHECK(path.stops == std::vector{0, 5});
}
