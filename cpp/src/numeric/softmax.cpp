#include "numeric/softmax.hpp"

#include <algorithm>

#include "base/simd_math.hpp"

namespace covary {

using simd::lanes;
using simd::Pack;

template <class T>
void to_probabilities(Padded<T> scores, Index classes, Index rows, bool logarithms, T* log_totals) {
  for (Index i = 0; i < rows; i += lanes<T>) {
    Pack<T> top = Pack<T>::load(scores.data + i), total = T{0};
    for (Index j = 1; j < classes; ++j) top = max(top, Pack<T>::load(scores.row(j) + i));
    for (Index j = 0; j < classes; ++j) {
      const Pack<T> relative = Pack<T>::load(scores.row(j) + i) - top;
      const Pack<T> odds = simd::exp_of_negative(relative);
      (logarithms ? relative : odds).store(scores.row(j) + i);
      total = total + odds;
    }
    const Pack<T> log_total = logarithms || log_totals ? log(total) : total;
    if (log_totals) (top + log_total).store(log_totals + i);
    const Pack<T> inverse = T{1} / total;
    for (Index j = 0; j < classes; ++j) {
      const Pack<T> cell = Pack<T>::load(scores.row(j) + i);
      (logarithms ? cell - log_total : cell * inverse).store(scores.row(j) + i);
    }
  }
}

template <class T>
void find_tops(Padded<const T> scores, Index classes, Index rows, T* tops, std::int32_t* choices) {
  for (Index i = 0; i < rows; i += lanes<T>) {
    Pack<T> top = Pack<T>::load(scores.data + i), choice = T{0};
    for (Index j = 1; j < classes; ++j) {
      const Pack<T> score = Pack<T>::load(scores.row(j) + i);
      choice = select(top < score, static_cast<T>(j), choice);
      top = max(top, score);
    }
    top.store(tops + i);
    T cells[lanes<T>];
    choice.store(cells);
    const auto narrow = [](T cell) { return static_cast<std::int32_t>(cell); };
    if (i + lanes<T> <= rows) {
      std::transform(cells, cells + lanes<T>, choices + i, narrow);
    } else {
      std::transform(cells, cells + (rows - i), choices + i, narrow);
    }
  }
}

template void to_probabilities(Padded<float>, Index, Index, bool, float*);
template void to_probabilities(Padded<double>, Index, Index, bool, double*);
template void find_tops(Padded<const float>, Index, Index, float*, std::int32_t*);
template void find_tops(Padded<const double>, Index, Index, double*, std::int32_t*);

}  // namespace covary
