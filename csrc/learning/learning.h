// Two passes over long arrays that Torch would make in many: a KL term, and a step of AdamW.
#pragma once

#include <vector>

#include "devices.h"

namespace ootd {

// Of two Gaussians with independent parts. Each array is [rows, width].
template <typename T>
struct Gaussians {
  T *posterior_mean, *posterior_scale, *prior_mean, *prior_scale;
};

struct Divergence {
  int64_t rows, width;
  Gaussians<const float> of;
};

// KL(posterior || prior) of each row.
void divergence_forward(const Cpu& cpu, const Divergence& divergence, float* result);
void divergence_backward(const Cpu& cpu, const Divergence& divergence, const float* upstream,
                         const Gaussians<float>& gradients);

struct Parameter {
  int64_t size;
  float* weights;
  const float* gradients;
  float *means, *squares, *steps;
  float decay;
};

struct Descent {
  float rate, largest_norm, first_beta, second_beta, epsilon;
};

// Scales the gradients to at most the largest norm, and returns the norm that they had. If that is
// not finite, it changes nothing.
float adamw(const Cpu& cpu, const std::vector<Parameter>& parameters, const Descent& descent);

}  // namespace ootd
