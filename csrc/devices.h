// Where a kernel runs (it has one overload for each device), and helpers that compile for both.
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

// The first index in [0, count) at which `before` is false, given that it then stays false.
template <typename Predicate>
OOTD_EVERYWHERE int64_t partition_point(int64_t count, Predicate before) {
  // Free of branches on `before`, which a processor would mispredict every other time.
  int64_t low = 0;
  for (; count > 1; count -= count / 2) low += before(low + count / 2 - 1) * (count / 2);
  return low + (count == 1 && before(low));
}

// Which of `count` segments holds the row. Segment s ends at offsets[s + 1].
OOTD_EVERYWHERE int64_t segment_of(const int64_t* offsets, int64_t count, int64_t row) {
  return partition_point(count - 1, [&](int64_t segment) { return offsets[segment + 1] <= row; });
}

}  // namespace ootd
