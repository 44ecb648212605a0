#include <algorithm>
#include <cmath>
#include <vector>

#include "learning/learning.h"

namespace ootd {

void divergence_forward(const Cpu&, const Divergence& term, float* result) {
  std::vector<float> ratios(term.width), squares(term.width);
  for (int64_t row = 0, at = 0; row < term.rows; ++row, at += term.width) {
    for (int64_t e = 0; e < term.width; ++e) {
      const float precision = 1 / term.of.prior_scale[at + e];
      const float gap = (term.of.posterior_mean[at + e] - term.of.prior_mean[at + e]) * precision;
      ratios[e] = term.of.posterior_scale[at + e] * precision;
      squares[e] = ratios[e] * ratios[e] + gap * gap - 1;
    }
    double sum = 0;
    for (int64_t first = 0; first < term.width; first += 8) {  // whose product fits a double
      double product = 1, part = 0;
      for (int64_t e = first; e < std::min(first + 8, term.width); ++e) {
        product *= ratios[e];
        part += squares[e];
      }
      sum += part / 2 - std::log(product);
    }
    result[row] = sum;
  }
}

void divergence_backward(const Cpu&, const Divergence& term, const float* upstream,
                         const Gaussians<float>& gradients) {
  for (int64_t row = 0; row < term.rows; ++row) {
    const float weight = upstream[row];
#pragma omp simd
    for (int64_t at = row * term.width; at < (row + 1) * term.width; ++at) {
      const float precision = 1 / term.of.prior_scale[at], share = weight * precision;
      const float gap = (term.of.posterior_mean[at] - term.of.prior_mean[at]) * precision;
      const float ratio = term.of.posterior_scale[at] * precision;
      gradients.posterior_mean[at] = share * gap;
      gradients.posterior_scale[at] = share * (ratio - 1 / ratio);
      gradients.prior_mean[at] = -share * gap;
      gradients.prior_scale[at] = share * (1 - ratio * ratio - gap * gap);
    }
  }
}

}  // namespace ootd
