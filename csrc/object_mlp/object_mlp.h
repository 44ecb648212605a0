// A two-layer network for each object, through to its Gaussian state (Eq. 3 and 8).
//
// A slot out of range throws on the CPU. On the GPU, where throwing would need a synchronisation,
// that row's results are NaN and it adds nothing to the weights' gradients.
#pragma once

#include "devices.h"

namespace ootd {

struct ObjectMlp {
  int64_t rows, slot_count, input_size, hidden_size, state_size;
  const float* inputs;         // [rows, input]
  const int64_t* slots;        // [rows]
  const float* hidden_weight;  // [slots, input, hidden]
  const float* output_weight;  // [slots, hidden, 2 * state]
  const float* noise;          // [rows, state], or null
};

// On the CPU, all results after `mean` may be null together, which saves their work.
struct MlpForward {
  const float* hidden_bias;  // [slots, hidden]
  const float* output_bias;  // [slots, 2 * state]
  float min_scale;
  float *mean, *scale, *sample;  // [rows, state]
  float* hidden;                 // [rows, hidden], after the ReLU, in the device's own order
  float* slope;                  // [rows, state], the derivative of the softplus
};

struct MlpBackward {
  const float *hidden, *slope;         // from the forward pass
  const float *mean, *scale, *sample;  // upstream gradients, null for zeros
  // Gradients to fill, each shaped like its namesake.
  float *inputs, *hidden_weight, *hidden_bias, *output_weight, *output_bias;
};

void object_mlp_forward(const Cpu& cpu, const ObjectMlp& mlp, const MlpForward& forward);
void object_mlp_forward(const Gpu& gpu, const ObjectMlp& mlp, const MlpForward& forward);
void object_mlp_backward(const Cpu& cpu, const ObjectMlp& mlp, const MlpBackward& backward);
void object_mlp_backward(const Gpu& gpu, const ObjectMlp& mlp, const MlpBackward& backward);

}  // namespace ootd
