// Shares independent tasks among threads.
#pragma once

#include <cstdint>
#include <exception>
#include <new>
#include <vector>

#include "devices.h"

namespace ootd {

// Keeps vector loads from straddling cache lines.
template <typename T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  CacheAligned() = default;
  template <typename Other>
  CacheAligned(const CacheAligned<Other>&) {}
  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  template <typename Value>
  void construct(Value*) {}  // a kernel writes before it reads, so zeros would be wasted
  void deallocate(T* data, size_t) { ::operator delete(data, kLine); }
  bool operator==(const CacheAligned&) const { return true; }
  bool operator!=(const CacheAligned&) const { return false; }
};

// A thread's working memory, which grows to what its largest task needs.
class Buffer {
 public:
  float* reserve(int64_t count) {
    if (static_cast<size_t>(count) > values_.size()) values_.resize(count);
    return values_.data();
  }

 private:
  std::vector<float, CacheAligned<float>> values_;
};

struct NoWorkspace {};

// Calls task(index, workspace) for each index, with one Workspace for each thread. `operations` is
// a rough count of multiplications: a small job is done before another thread would have woken.
template <typename Workspace, typename Task>
void run_tasks(const Cpu& cpu, int64_t count, double operations, Task task) {
  if (cpu.threads == 1 || count == 1 || operations <= 2e6) {
    Workspace workspace;
    for (int64_t index = 0; index < count; ++index) task(index, workspace);
    return;
  }
  std::exception_ptr failure;  // one that left an OpenMP region would end the process
#pragma omp parallel num_threads(cpu.threads)
  {
    Workspace workspace;
#pragma omp for schedule(dynamic) nowait
    for (int64_t index = 0; index < count; ++index) {
      try {
        task(index, workspace);
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ootd
