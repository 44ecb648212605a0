// Queues work on the caller's stream. Launches avoid the <<<>>> syntax, so that the C++ tests can
// compile the .cu files as they are against an emulated runtime.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "cuda/block.cuh"
#include "devices.h"

namespace ootd {

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA error in ootd: ") + cudaGetErrorString(status));
}

inline cudaStream_t stream_of(const Gpu& gpu) { return static_cast<cudaStream_t>(gpu.stream); }

template <typename... Parameters, typename... Arguments>
void launch(const Gpu& gpu, void (*kernel)(Parameters...), int64_t blocks, int threads,
            const Arguments&... arguments) {
  if (blocks == 0) return;
  if (blocks > INT32_MAX) throw std::length_error("the batch is too large for one CUDA launch");
  cudaLaunchConfig_t config{};
  config.gridDim.x = blocks;
  config.blockDim.x = threads;
  config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
  config.stream = stream_of(gpu);
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// With a warp for each of `items`, whose number is own_item(). Some warps may be spare.
template <typename Kernel, typename... Arguments>
void launch_warps(const Gpu& gpu, Kernel kernel, int64_t items, const Arguments&... arguments) {
  launch(gpu, kernel, divide_up(items, kWarpsInBlock), kWarpsInBlock * kWarp, arguments...);
}

template <typename T>
T* queue_zeros(const Gpu& gpu, T* data, int64_t count) {
  if (count > 0) check_cuda(cudaMemsetAsync(data, 0, count * sizeof(T), stream_of(gpu)));
  return data;
}

template <typename T>
T* zeroed_scratch(const Gpu& gpu, int64_t count) {
  return queue_zeros(gpu, gpu.scratch<T>(count), count);
}

// The only place that waits for the GPU.
template <typename T>
T read_back(const Gpu& gpu, const T* source) {
  T value;
  check_cuda(cudaMemcpyAsync(&value, source, sizeof(T), cudaMemcpyDeviceToHost, stream_of(gpu)));
  check_cuda(cudaStreamSynchronize(stream_of(gpu)));
  return value;
}

}  // namespace ootd
