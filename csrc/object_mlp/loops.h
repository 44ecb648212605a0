// What the per-object network does after its second layer. Part of cpu/primitives.cpp.
#pragma once

#include "cpu/vector.h"
#include "object_mlp/object_mlp.h"

namespace ootd {
namespace {

template <int Count>
void finish_states(const ObjectMlp& mlp, const MlpForward& given, const int64_t* rows,
                   int64_t count, const float* outputs) {
  const MlpForward pass = given;  // a copy, which the stores below cannot change
  const int64_t size = mlp.state_size;
  const float* noise = mlp.noise;
  for (int64_t i = 0; i < count; ++i, outputs += 2 * size) {
    for_each_vector<Count>(size, [=, first = rows[i] * size](auto lanes, int64_t e) {
      const int64_t at = first + e;
      const auto mean = lanes.load(outputs + e), raw = lanes.load(outputs + size + e);
      const auto scale =
          softplus_and_sigmoid<decltype(lanes)>(raw, pass.slope + at) + pass.min_scale;
      lanes.store(pass.mean + at, mean);
      lanes.store(pass.scale + at, scale);
      lanes.store(pass.sample + at, noise ? mean + scale * lanes.load(noise + at) : mean);
    });
  }
}

template <int Count>
void start_states_backward(const ObjectMlp& mlp, const MlpBackward& given, const int64_t* rows,
                           int64_t count, float* outputs) {
  const MlpBackward pass = given;
  const int64_t size = mlp.state_size;
  const float* noise = mlp.noise;
  for (int64_t i = 0; i < count; ++i, outputs += 2 * size) {
    for_each_vector<Count>(size, [=, first = rows[i] * size](auto lanes, int64_t e) {
      const auto of = [&](const float* source) {
        return source ? lanes.load(source + first + e) : lanes.repeat(0.0f);
      };
      const auto sample = of(pass.sample);
      lanes.store(outputs + e, of(pass.mean) + sample);
      lanes.store(outputs + size + e, (of(pass.scale) + sample * of(noise)) * of(pass.slope));
    });
  }
}

}  // namespace
}  // namespace ootd
