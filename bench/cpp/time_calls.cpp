// Times fitting and scoring through the installed C++ headers.
#include <covary/covary.h>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <covary/covary.hpp>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using covary::Index;

/// The median of 11 rounds, each long enough for the clock.
template <class Call>
double microseconds(Call call) {
  std::vector<double> rounds;
  for (int repeats = 1; rounds.size() < 11;) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) call();
    const std::chrono::duration<double, std::micro> spent =
        std::chrono::steady_clock::now() - start;
    if (spent.count() < 1e4) {
      repeats *= 2;
    } else {
      rounds.push_back(spent.count() / repeats);
    }
  }
  std::ranges::sort(rounds);
  return rounds[5];
}

void time_calls(Index rows, Index cols) {
  constexpr Index groups = 4;
  std::mt19937 engine;
  std::normal_distribution<double> normal;
  covary::Matrix data(rows, cols), scores(rows, groups);
  std::vector<std::int32_t> codes(rows), found(rows);
  for (Index row = 0; row < rows; ++row) {
    codes[row] = static_cast<std::int32_t>(row % groups);
    for (Index col = 0; col < cols; ++col) {
      data(row, col) = normal(engine) + 4 * (col == codes[row]);
    }
  }

  covary::Pca pca;
  covary::KMeans kmeans;
  covary::Lda lda;
  const auto report = [&](const char* method, auto fit, auto score) {
    const double fitting = microseconds(fit);
    std::printf("| %s, %td x %td | %.0f | %.2f | %.0f |\n", method, rows, cols, fitting,
                microseconds([&] { score(1); }), microseconds([&] { score(rows); }));
  };
  const auto first = [&](Index count) { return covary::DataView(data.data(), count, cols); };
  report(
      "PCA(4)", [&] { pca = covary::fit_pca(data, {.n_components = groups}); },
      [&](Index count) { pca.transform(first(count), {scores.data(), count, groups}); });
  report(
      "KMeans(4)", [&] { kmeans = covary::fit_kmeans(data, {.n_clusters = groups}); },
      [&](Index count) { kmeans.predict(first(count), std::span(found).first(count)); });
  report(
      "LDA", [&] { lda = covary::fit_lda(data, {codes, groups}); },
      [&](Index count) { lda.predict(first(count), std::span(found).first(count)); });

  covary::GaussianMixture mixture;
  report(
      "GaussianMixture(4)",
      [&] { mixture = covary::fit_gaussian_mixture(data, {.n_components = groups}); },
      [&](Index count) { mixture.predict(first(count), std::span(found).first(count)); });
  covary::KMedoids medoids;
  const auto method = rows > 5000 ? covary::MedoidMethod::clara : covary::MedoidMethod::faster_pam;
  report(
      "KMedoids(4)",
      [&] { medoids = covary::fit_kmedoids(data, {.n_clusters = groups, .method = method}); },
      [&](Index count) { medoids.predict(first(count), std::span(found).first(count)); });

  covary::FactorAnalysis factors;
  covary::Cca cca;
  covary::PrincipalCurve curve;
  const covary::DataView targets = data.view().block(0, 0, rows, groups);
  const covary::DataView others = data.view().block(0, groups, rows, cols - groups);
  report(
      "FactorAnalysis(3)",
      [&] { factors = covary::fit_factor_analysis(data, {.n_components = 3}); },
      [&](Index count) { factors.transform(first(count), {scores.data(), count, 3}); });
  report(
      "CCA", [&] { cca = covary::fit_cca(others, targets); },
      [&](Index count) {
        cca.transform(data.view().block(0, groups, count, cols - groups),
                      {scores.data(), count, groups});
      });
  report(
      "PrincipalCurve", [&] { curve = covary::fit_principal_curve(data); },
      [&](Index count) { curve.transform(first(count), {scores.data(), count, 1}); });
}

/// Scoring a stored model, as a server would: through `Scorer`, and one row through C too.
void time_serving() {
  constexpr Index training_rows = 1000, rows = 100'000, cols = 20, groups = 8;
  std::mt19937 engine;
  std::normal_distribution<double> normal;
  covary::Matrix data(rows, cols);
  std::vector<std::int32_t> codes(rows), found(rows);
  for (Index row = 0; row < rows; ++row) {
    codes[row] = static_cast<std::int32_t>(row % groups);
    for (Index col = 0; col < cols; ++col) {
      data(row, col) = normal(engine) + 3 * (col == codes[row]);
    }
  }
  const auto report = [&](const char* name, const auto& model) {
    const std::string bytes = covary::ModelFile(model).to_bytes();
    const covary::Scorer scorer = covary::load(std::as_bytes(std::span(bytes)));
    covary_model* handle;
    if (covary_load_bytes(bytes.data(), bytes.size(), &handle) != COVARY_OK) std::abort();
    const auto time = [&](Index count) {
      return microseconds(
          [&] { scorer.predict({data.data(), count, cols}, std::span(found).first(count)); });
    };
    const double from_c = microseconds(
        [&] { covary_predict(handle, COVARY_FLOAT64, data.data(), 1, cols, found.data()); });
    std::printf("| %s | %.2f | %.2f | %.1f | %.0f |\n", name, time(1), from_c, time(100),
                time(rows));
    covary_free(handle);
  };
  const covary::DataView training(data.data(), training_rows, cols);
  const covary::LabelView labels{std::span(codes).first(training_rows), groups};
  std::printf("| Model | 1 row | From C | 100 | 100,000 |\n| --- | --- | --- | --- | --- |\n");
  report("KMeans", covary::fit_kmeans(training));
  report("GaussianMixture", covary::fit_gaussian_mixture(training, {.n_components = groups}));
  report("LDA", covary::fit_lda(training, labels));
  report("QDA", covary::fit_qda(training, labels));
  report("Tree", covary::fit_tree(training, labels));
  report("SVC", covary::fit_svc(training, labels));
  report("LinearSVC", covary::fit_linear_svc(training, labels));
  report("MLP", covary::fit_network(training, labels));
}

/// The maps, whose cost grows faster than the rows, on a curved sheet.
void time_maps(Index rows) {
  std::mt19937 engine;
  std::uniform_real_distribution<double> uniform(0, 4);
  covary::Matrix both(2 * rows, 3), places(rows, 2);
  for (Index row = 0; row < 2 * rows; ++row) {
    const double turn = uniform(engine);
    both(row, 0) = std::cos(turn);
    both(row, 1) = std::sin(turn);
    both(row, 2) = uniform(engine);
  }
  const covary::DataView data(both.data(), rows, 3);  // The others are new, and are scored.
  const auto report = [&](const char* method, auto fit) {
    const auto score = [&, model = fit()](Index count) {
      model.transform({&both(rows, 0), count, 3}, {places.data(), count, 2});
    };
    std::printf("| %s, %td x 3 | %.0f | %.2f | %.0f |\n", method, rows, microseconds(fit),
                microseconds([&] { score(1); }), microseconds([&] { score(rows); }));
  };
  report("ClassicalMDS(cityblock)",
         [&] { return covary::fit_classical_mds(data, {.metric = {"cityblock"}}); });
  report("MDS", [&] { return covary::fit_mds(data); });
  report("Isomap", [&] { return covary::fit_isomap(data, {.n_neighbors = 10}); });
  report("LLE", [&] { return covary::fit_lle(data, {.n_neighbors = 10}); });
}

}  // namespace

int main() {
  std::printf("Microseconds at level %s\n\n", covary::build_info().cpu_level.c_str());
  time_serving();
  std::printf("\n| Case | Fit | Score one row | Score all |\n| --- | --- | --- | --- |\n");
  time_calls(500, 30);
  time_calls(500'000, 30);
  time_maps(200);
  time_maps(2000);
}
