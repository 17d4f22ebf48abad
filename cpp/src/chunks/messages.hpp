// What travels between a fit and its chunks.
#pragma once

#include "covary/chunks.hpp"
#include "numeric/gaussian/gaussians.hpp"

namespace covary {

/// `Gaussians`, in a form that can be sent.
struct Groups {
  Vector weights = {};
  Matrix means = {};
  Matrix covariances = {};

  static Groups of(const Gaussians& own) {
    return {to_vector(own.weights), to_matrix(own.means), to_matrix(own.covariances)};
  }
  Gaussians gaussians() const {
    return {as_eigen(weights), as_eigen(means), as_eigen(covariances)};
  }

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("weights", self.weights);
    visit("means", self.means);
    visit("covariances", self.covariances);
  }
};

struct Question {
  static constexpr std::string_view kind = "question";
  enum Task : Index {
    weigh,           ///< `Sums::totals` of the weights, which the next six give too.
    column_moments,  ///< `Sums::columns`.
    root,            ///< `Sums::moments` as a root, of any y too.
    scatter,         ///< `Sums::moments`.
    pooled_scatter,  ///< The same within the classes.
    class_moments,   ///< `Sums::groups`.
    expect,          ///< The E step under `groups`.
    assign,          ///< To the nearest of `groups.means`; `Sums::totals` of the squares.
    farthest,        ///< The row of each chunk that is farthest from those, weighted by its square.
    sample,          ///< `count` rows, or with 0 all; by weight, and by distance from any means.
  };

  Index task = weigh;
  Groups groups = {};
  // For `expect`.
  Matrix roots = {};
  bool hard = false;
  Index gather = 0;
  double count_per_weight = 1;
  // For k-means: distances are taken times `factor`, and `assign` sums the squares beyond `reach`.
  double factor = 1;
  double reach = 0;
  // For `sample`. A row's mass is its weight times (1 + `per_square` times its squared distance).
  Index count = 0;
  Index seed = 0;
  Vector masses = {};  ///< Of each chunk.
  double per_square = 0;
  bool takes_missing = false;

  void validate() const {}

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("task", self.task);
    visit("groups", self.groups);
    visit("roots", self.roots);
    visit("hard", self.hard);
    visit("gather", self.gather);
    visit("count_per_weight", self.count_per_weight);
    visit("factor", self.factor);
    visit("reach", self.reach);
    visit("count", self.count);
    visit("seed", self.seed);
    visit("masses", self.masses);
    visit("per_square", self.per_square);
    visit("takes_missing", self.takes_missing);
  }
};

/// An answer. The parts that its question does not ask for are empty.
struct Sums {
  static constexpr std::string_view kind = "sums";

  Index rows = 0;  ///< Those with a positive weight.
  Vector totals;   ///< One for each chunk.
  StandardScaler columns;
  Moments moments;
  bool stays_root = false;
  Groups groups;
  double mixture_likelihood = 0;
  double classification_likelihood = 0;
  double beyond = 0;
  Matrix cells;  ///< Sampled rows.
  Vector cell_weights;
  std::vector<std::int32_t> gaps;  ///< Their missing cells, which travel as zeros.

  double total() const { return as_eigen(totals).sum(); }
  /// None if they are all 1.
  Weights sample_weights() const;
  void merge(const Sums& later);
  void validate() const {}

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("rows", self.rows);
    visit("totals", self.totals);
    visit("columns", self.columns);
    visit("moments", self.moments);
    visit("stays_root", self.stays_root);
    visit("groups", self.groups);
    visit("mixture_likelihood", self.mixture_likelihood);
    visit("classification_likelihood", self.classification_likelihood);
    visit("beyond", self.beyond);
    visit("cells", self.cells);
    visit("cell_weights", self.cell_weights);
    visit("gaps", self.gaps);
  }
};

/// One pass. Throws if no row has any weight.
Sums ask(const Chunks& chunks, const Question& question);

// The answers that a method's own code gives, to a chunk with some weight.
Gaussians class_moments(const Chunk& chunk);
void answer_expect(const Question& question, const Chunk& chunk, Sums& sums);
void answer_assign(const Question& question, const Chunk& chunk, Sums& sums);

}  // namespace covary
