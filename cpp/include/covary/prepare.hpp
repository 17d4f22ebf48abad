// Making a table ready for the other methods. NaN is a missing cell.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"

namespace covary {

struct ScalerOptions {
  bool with_mean = true;
  bool with_std = true;
};

/// Of each column's observed cells. Missing cells stay missing.
struct StandardScaler {
  static constexpr std::string_view kind = "standard_scaler";

  Vector weights;
  Vector mean;
  Vector variances;  ///< Over the weight, not one less.
  bool with_mean = true;
  bool with_std = true;

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return n_features(); }
  /// The deviations, with 1 for a constant column.
  Vector scale() const;

  void transform(const DataView& data, const OutputView& out) const;
  void inverse_transform(const DataView& data, const OutputView& out) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("weights", self.weights);
    visit("mean", self.mean);
    visit("variances", self.variances);
    visit("with_mean", self.with_mean);
    visit("with_std", self.with_std);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

StandardScaler fit_standard_scaler(const DataView& data, const ScalerOptions& options = {},
                                   Weights weights = {});
/// The model of the rows behind both, with the options of `second`. `first` may be a default one.
StandardScaler merge(const StandardScaler& first, const StandardScaler& second);

struct EncoderOptions {
  std::vector<std::int32_t> categorical = {};  ///< Columns whose values only name categories.
  bool fills_with_mean = false;                ///< Otherwise with the median.
  bool add_indicator = false;  ///< Of the missing cells, for each numeric column that has any.
  Index max_categories = 50;   ///< A column's commonest get indicators,
  double min_share = 0;        ///< if they have this share of the weight.
  bool drop_constant = true;
};

/// Fills missing numbers, and turns categories into indicators; missing is one of those. A column
/// of two categories gets one, for the rarer. A category that has none gives zeros.
struct TableEncoder {
  static constexpr std::string_view kind = "table_encoder";
  enum Role { number, category, missing };

  // For each output:
  std::vector<std::int32_t> sources;  ///< Its column.
  std::vector<std::int32_t> roles;
  Vector values;          ///< What fills a number, or the category.
  Vector missing_shares;  ///< For each column.

  Index n_features() const { return std::ssize(missing_shares); }
  Index n_components() const { return std::ssize(sources); }

  void transform(const DataView& data, const OutputView& out) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("sources", self.sources);
    visit("roles", self.roles);
    visit("values", self.values);
    visit("missing_shares", self.missing_shares);
  }

 private:
  struct Scorer;
  detail::Lazy<Scorer> scorer_;
};

TableEncoder fit_table_encoder(const DataView& data, const EncoderOptions& options = {},
                               Weights weights = {});

}  // namespace covary
