// Stands in for CUDA's header, so that the .cu files compile as C++ and run on the CPU. Each thread
// of a block is a fiber, which gives way only at a barrier or a shuffle. This checks logic; it says
// nothing about speed, streams or the limits of a real launch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static  // one block runs at a time

struct dim3 {
  unsigned x, y, z;
};
inline dim3 threadIdx, blockIdx, blockDim;

namespace emulation {

// Each warp runs as far as it can before the next one starts, so a missing barrier gives wrong
// results in at least one direction.
inline bool backwards = false;
// How often the host has waited for the stream.
inline int synchronisations = 0;

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);
void wait_for_block();
// Returns what all 32 lanes of this warp offer.
const uint64_t* exchange(uint64_t offer);

}  // namespace emulation

inline void __syncthreads() { emulation::wait_for_block(); }

template <typename T>
T __shfl_sync(unsigned, T value, int source) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, emulation::exchange(bits) + source, sizeof value);
  return value;
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ flip);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, int step) {
  const int lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane >= step ? lane - step : lane);
}
inline unsigned __ballot_sync(unsigned, bool vote) {
  const uint64_t* votes = emulation::exchange(vote);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
  return bits;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline float __fdividef(float top, float bottom) { return top / bottom; }

template <typename T>
T atomicAdd(T* target, T value) {
  return std::exchange(*target, *target + value);
}
template <typename T>
T atomicMax(T* target, T value) {
  return std::exchange(*target, std::max(*target, value));
}
template <typename T>
T atomicOr(T* target, T value) {
  return std::exchange(*target, *target | value);
}

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost };
using cudaStream_t = void*;
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration"; }
inline cudaError_t cudaMemsetAsync(void* target, int byte, size_t count, cudaStream_t) {
  std::memset(target, byte, count);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t count, cudaMemcpyKind,
                                   cudaStream_t) {
  std::memcpy(target, source, count);
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) {
  ++emulation::synchronisations;
  return cudaSuccess;
}

template <typename Kernel, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel,
                               const Arguments&... arguments) {
  if (config->gridDim.x == 0 || config->blockDim.x > 1024) return cudaErrorInvalidConfiguration;
  emulation::run_grid(config->gridDim.x, config->blockDim.x, [&] { kernel(arguments...); });
  return cudaSuccess;
}
