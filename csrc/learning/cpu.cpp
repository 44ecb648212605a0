#include <algorithm>
#include <cmath>

#include "cpu/primitives.h"
#include "learning/learning.h"

namespace ootd {

void divergence_forward(const Cpu&, const Divergence& own, float* result) {
  std::vector<float> ratios(own.width), squares(own.width);
  for (int64_t row = 0, at = 0; row < own.rows; ++row, at += own.width) {
    for (int64_t e = 0; e < own.width; ++e) {
      const float precision = 1 / own.of.prior_scale[at + e];
      const float gap = (own.of.posterior_mean[at + e] - own.of.prior_mean[at + e]) * precision;
      ratios[e] = own.of.posterior_scale[at + e] * precision;
      squares[e] = ratios[e] * ratios[e] + gap * gap - 1;
    }
    double sum = 0;
    for (int64_t first = 0; first < own.width; first += 8) {  // whose product fits a double
      double product = 1, part = 0;
      for (int64_t e = first; e < std::min(first + 8, own.width); ++e) {
        product *= ratios[e];
        part += squares[e];
      }
      sum += part / 2 - std::log(product);
    }
    result[row] = sum;
  }
}

void divergence_backward(const Cpu&, const Divergence& own, const float* upstream,
                         const Gaussians<float>& gradients) {
  for (int64_t row = 0; row < own.rows; ++row) {
    const float weight = upstream[row];
#pragma omp simd
    for (int64_t at = row * own.width; at < (row + 1) * own.width; ++at) {
      const float precision = 1 / own.of.prior_scale[at], share = weight * precision;
      const float gap = (own.of.posterior_mean[at] - own.of.prior_mean[at]) * precision;
      const float ratio = own.of.posterior_scale[at] * precision;
      gradients.posterior_mean[at] = share * gap;
      gradients.posterior_scale[at] = share * (ratio - 1 / ratio);
      gradients.prior_mean[at] = -share * gap;
      gradients.prior_scale[at] = share * (1 - ratio * ratio - gap * gap);
    }
  }
}

float adamw(const Cpu& cpu, const std::vector<Parameter>& parameters, const Descent& descent) {
  double total = 0;
  for (const Parameter& own : parameters) {
    total += cpu.primitives.dot(own.gradients, own.gradients, own.size);
  }
  const float norm = std::sqrt(total),
              share = std::min(descent.largest_norm / (norm + 1e-6f), 1.0f);
  if (!std::isfinite(norm)) return norm;
  const auto [rate, largest_norm, first, second, epsilon] = descent;
  for (const auto [size, weights, gradients, means, squares, steps, decay] : parameters) {
    const double count = ++*steps;
    const float kept = 1 - rate * decay, stride = rate / (1 - std::pow(first, count));
    const float correction = 1 / std::sqrt(1 - std::pow(second, count));
    for (int64_t i = 0; i < size; ++i) {
      const float gradient = share * gradients[i];
      const float mean = means[i] += (1 - first) * (gradient - means[i]);
      const float square = squares[i] = second * squares[i] + (1 - second) * gradient * gradient;
      weights[i] = kept * weights[i] - stride * mean / (std::sqrt(square) * correction + epsilon);
    }
  }
  return norm;
}

}  // namespace ootd
