// The passes over long arrays that an update makes beside its layers: noise and the KL term.
#pragma once

#include "devices.h"

namespace ootd {

// Normal noise, rounded to 4096 equally likely values.
void fill_normal(const Cpu& cpu, uint64_t seed, int64_t count, float* values);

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

}  // namespace ootd
