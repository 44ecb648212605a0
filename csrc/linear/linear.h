// result = inputs @ weight^T + bias, with or without a ReLU.
#pragma once

#include "devices.h"

namespace ootd {

struct Linear {
  int64_t rows, input_size, output_size;
  const float* inputs;  // [rows, input]
  const float* weight;  // [output, input]
};

// After `upstream`, each is the gradient of what it names.
struct LinearBackward {
  const float* rectified;  // the forward pass's result if it had a ReLU, or else null
  const float* upstream;
  float *inputs, *weight, *bias;
};

// `bias` may be null.
void linear_forward(const Cpu& cpu, const Linear& layer, const float* bias, bool rectify,
                    float* result);
void linear_backward(const Cpu& cpu, const Linear& layer, const LinearBackward& pass);

}  // namespace ootd
