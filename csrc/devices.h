// Where a kernel runs. Each kernel has one overload for each of these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#ifdef __CUDACC__
#define OOTD_EVERYWHERE __host__ __device__ inline
#else
#define OOTD_EVERYWHERE inline
#endif

namespace ootd {

struct Primitives;

struct Cpu {
  const Primitives& primitives;
  int threads;
};

struct Gpu {
  void* stream;
  // Uninitialised device memory that stays valid for the work queued on `stream`.
  std::function<void*(size_t bytes)> allocate;

  template <typename T>
  T* scratch(int64_t count) const {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }
};

OOTD_EVERYWHERE int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }

}  // namespace ootd
