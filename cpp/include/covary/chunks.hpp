// Fitting to rows that lie in chunks, in files or on other machines. A fit puts a question to all
// the chunks, once or once an iteration, and needs only their merged answers. Moving those bytes
// is the caller's job; they are for one version of the library, and not for storing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "covary/cca.hpp"
#include "covary/factor_analysis.hpp"
#include "covary/kmeans.hpp"
#include "covary/lda.hpp"
#include "covary/mixture.hpp"
#include "covary/pca.hpp"
#include "covary/prepare.hpp"
#include "covary/probabilistic_pca.hpp"
#include "covary/qda.hpp"

namespace covary {

struct Chunk {
  Index number;   ///< Its place among the chunks, from 0.
  DataView data;  ///< It may have no rows.
  Weights weights = {};
  LabelView labels = {};           ///< For a classifier, coded alike in every chunk.
  std::optional<DataView> y = {};  ///< For CCA.
};

std::string answer(std::string_view question, const Chunk& chunk);
/// The answer of two neighbouring runs of chunks, in their order.
std::string merge_answers(std::string_view first, std::string_view second);

struct Chunks {
  Index cols;
  /// Returns the merged answers of all the chunks. Is called on the fit's own thread.
  std::function<std::string(const std::string& question)> ask;
  /// The rows of each chunk, if they are known and have no weights. That can save a pass.
  Vector sizes = {};
};

// One pass. Only the scaler takes missing cells.
StandardScaler fit_standard_scaler(const Chunks& chunks, const ScalerOptions& options = {});
Pca fit_pca(const Chunks& chunks, const PcaOptions& options = {});
ProbabilisticPca fit_probabilistic_pca(const Chunks& chunks,
                                       const ProbabilisticPcaOptions& options = {});
FactorAnalysis fit_factor_analysis(const Chunks& chunks, const FactorAnalysisOptions& options = {});
Cca fit_cca(const Chunks& chunks, Index y_cols, const CcaOptions& options = {});
Lda fit_lda(const Chunks& chunks, Index classes, const LdaOptions& options = {});
Qda fit_qda(const Chunks& chunks, Index classes, const QdaOptions& options = {});

// One pass an iteration, from a start that is found in a sample. The models have no `labels`.
KMeans fit_kmeans(const Chunks& chunks, const KMeansOptions& options = {});
GaussianMixture fit_gaussian_mixture(const Chunks& chunks, const MixtureOptions& options = {});

/// While it lives, calls on this thread use no other. For a scheduler that fills the cores itself.
class SerialScope {
 public:
  SerialScope();
  ~SerialScope();
  SerialScope(const SerialScope&) = delete;
  SerialScope& operator=(const SerialScope&) = delete;
};

}  // namespace covary
