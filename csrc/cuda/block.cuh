// Small device functions. Every thread of a warp or block must take part in its sums.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

#include "devices.h"

namespace ootd {

constexpr int kWarp = 32;
constexpr int kWarpsInBlock = 4;  // of launch_warps
constexpr unsigned kAllLanes = 0xffffffffu;

__device__ inline int lane() { return threadIdx.x % kWarp; }
__device__ inline int warp() { return threadIdx.x / kWarp; }
__device__ inline int64_t own_item() { return int64_t{blockIdx.x} * kWarpsInBlock + warp(); }

// How many of the lanes below this one have their bit set.
__device__ inline int count_below(unsigned votes) { return __popc(votes & ((1u << lane()) - 1)); }

template <typename T>
__device__ T warp_sum(T value) {
  for (int step = kWarp / 2; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

__device__ inline float warp_max(float value) {
  for (int step = kWarp / 2; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
}

// Gives lane j the sum of every lane's terms[j], and spoils `terms`. In each round, a lane hands
// half of its sums to a partner, so all of them together take 31 shuffles.
template <int Half = kWarp / 2>
__device__ float sum_for_each_lane(float (&terms)[kWarp]) {
  const bool upper = lane() & Half;
#pragma unroll
  for (int j = 0; j < Half; ++j) {
    const float low = terms[j], high = terms[j + Half];
    terms[j] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, Half);
  }
  if constexpr (Half > 1) sum_for_each_lane<Half / 2>(terms);
  return terms[0];
}

// The sum of term(i) over [0, count), which a warp's lanes share.
template <typename Term>
__device__ float channel_sum(int64_t count, const Term& term) {
  float sum = 0;
  for (int64_t i = lane(); i < count; i += kWarp) sum += term(i);
  return warp_sum(sum);
}

template <typename T>
struct Prefix {
  T before;  // the sum over the threads below this one
  T total;
};

// Adds in a fixed order, so the result is the same on every run.
template <typename T>
__device__ Prefix<T> block_prefix(T value) {
  __shared__ T warp_totals[kWarp];
  T running = value;
  for (int step = 1; step < kWarp; step *= 2) {
    const T lower = __shfl_up_sync(kAllLanes, running, step);
    if (lane() >= step) running += lower;
  }
  if (lane() == kWarp - 1) warp_totals[warp()] = running;
  __syncthreads();
  Prefix<T> result{running - value, 0};
  for (int other = 0; other < static_cast<int>(blockDim.x) / kWarp; ++other) {
    if (other < warp()) result.before += warp_totals[other];
    result.total += warp_totals[other];
  }
  __syncthreads();
  return result;
}

template <typename T>
__device__ T block_sum(T value) {
  return block_prefix(value).total;
}

struct Softplus {
  float value, slope;
};

// Both are exactly 0 below -40, as on the CPU.
__device__ inline Softplus softplus(float x) {
  const float small = fabsf(x) > 40.0f ? 0.0f : expf(-fabsf(x));
  return {log1pf(small) + (x > 0 ? x : 0.0f), __fdividef(x > 0 ? 1.0f : small, 1.0f + small)};
}

}  // namespace ootd
