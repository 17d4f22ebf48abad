#pragma once

#include "numeric/isotonic.hpp"
#include "reduce/scaling/stress.hpp"

namespace covary {

/// sum w (d - dhat)^2 / sum w d^2, where dhat is the monotone regression of d on the
/// dissimilarities.
class OrdinalStress : public Stress {
 public:
  struct Pair {
    std::uint16_t first;
    std::uint16_t second;
  };

  /// Sorts the pairs, once.
  OrdinalStress(const Pairs& pairs, bool weighted, bool secondary_ties);

  Evaluation evaluate(const RowVector& x) override;
  Assessment assess(const Layout& layout);
  /// Calls `visit(place, pair, disparity)` in order of dissimilarity, for the layout seen last.
  void for_each_pair(FunctionRef<void(Index, Pair, double)> visit) const;
  Index size() const { return std::ssize(pairs_); }

 private:
  template <class Visit>
  void for_each_chunk(Visit&& visit) const;
  void regress(const RowMatrix& points);
  void sort_ties(Range run);
  double weight(Index place) const { return weights_.empty() ? 1 : weights_[place]; }

  std::vector<Pair> pairs_;
  Vector weights_;
  Vector distances_;
  std::vector<Range> ties_;      ///< The runs of equal dissimilarities.
  std::vector<Index> edges_{0};  ///< Of chunks of pairs, which split no such run.
  bool secondary_ties_;
  RowVector object_weights_;
  double total_ = 0;  ///< sum w dissimilarity^2
  std::vector<Pool> pools_;
};

}  // namespace covary
