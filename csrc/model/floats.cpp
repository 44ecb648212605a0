#include "model/floats.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include "cpu/parallel.h"

namespace ootd::model {
namespace {

// Sizes are in floats. Class c holds 64 * 2^(c / 2) of them, or half as many again if c is odd.
constexpr int kClasses = 29;
constexpr int kUnkept = -1;                  // larger than any class
constexpr int64_t kSlab = 1 << 22;           // that blocks are cut from
constexpr int64_t kMostForThread = 4 << 20;  // beyond which it frees blocks for any thread
constexpr int64_t kGap = 48;  // so that blocks of one size do not compete for the same cache sets
constexpr size_t kHugePage = 2 << 20;  // bytes

constexpr int64_t size_of(int size_class) {
  return int64_t{32} * (2 + size_class % 2) << size_class / 2;
}

// The block that was freed last is the likeliest to be in the cache.
using Blocks = std::array<std::vector<float*>, kClasses>;

class Common {
 public:
  float* take(int size_class) {
    const std::lock_guard lock(mutex_);
    std::vector<float*>& alike = blocks_[size_class];
    if (alike.empty()) return cut(size_of(size_class));
    float* block = alike.back();
    alike.pop_back();
    return block;
  }

  void give(float* block, int size_class) {
    const std::lock_guard lock(mutex_);
    blocks_[size_class].push_back(block);
  }

  // Only whole huge pages, as the system would otherwise split them for good.
  void release_pages() {
    const std::lock_guard lock(mutex_);
    std::map<uintptr_t, uintptr_t> ends;  // of the free blocks, by their starts
    for (int size_class = 0; size_class < kClasses; ++size_class) {
      for (const float* block : blocks_[size_class]) {
        ends[uintptr_t(block)] = uintptr_t(block + size_of(size_class));
      }
    }
    for (auto at = ends.begin(); at != ends.end();) {
      auto [start, end] = std::pair(at->first, at->second);
      while (++at != ends.end() && at->first == end + kGap * sizeof(float)) end = at->second;
      start = (start + kHugePage - 1) / kHugePage * kHugePage;
      end = end / kHugePage * kHugePage;
      if (start < end) madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
    }
  }

 private:
  float* cut(int64_t size) {
    if (slabs_.empty() || used_ + size > kSlab) {
      void* slab = ::operator new(kSlab * sizeof(float), std::align_val_t{kHugePage});
#ifdef MADV_HUGEPAGE
      madvise(slab, kSlab * sizeof(float), MADV_HUGEPAGE);
#endif
      slabs_.push_back(static_cast<float*>(slab));
      used_ = 0;
    }
    float* block = slabs_.back() + used_;
    used_ += size + kGap;
    return block;
  }

  std::mutex mutex_;
  Blocks blocks_;
  std::vector<float*> slabs_;
  int64_t used_ = 0;
};

Common& common = *new Common;  // never destroyed, as a value may be freed at any time

struct OfThread {
  Blocks blocks;
  int64_t kept = 0;

  ~OfThread() { give_all(); }

  void give_all() {
    for (int size_class = 0; size_class < kClasses; ++size_class) {
      for (float* block : blocks[size_class]) common.give(block, size_class);
      blocks[size_class].clear();
    }
    kept = 0;
  }
};

thread_local OfThread of_thread;

}  // namespace

void Recycle::operator()(float* block) const {
  if (size_class == kUnkept) return CacheAligned<float>().deallocate(block, 0);
  if (of_thread.kept + size_of(size_class) > kMostForThread) return common.give(block, size_class);
  of_thread.blocks[size_class].push_back(block);
  of_thread.kept += size_of(size_class);
}

Floats uninitialised(int64_t count) {
  int size_class = 0;
  while (size_class < kClasses && size_of(size_class) < count) ++size_class;
#ifndef __SANITIZE_ADDRESS__  // which would miss an overrun inside a slab
  if (size_class < kClasses) {
    std::vector<float*>& alike = of_thread.blocks[size_class];
    if (alike.empty()) return {common.take(size_class), {size_class}};
    float* block = alike.back();
    alike.pop_back();
    of_thread.kept -= size_of(size_class);
    return {block, {size_class}};
  }
#endif
  return {CacheAligned<float>().allocate(count), {kUnkept}};
}

Floats zeroed(int64_t count) {
  Floats block = uninitialised(count);
  std::fill_n(block.get(), count, 0.0f);
  return block;
}

void release_free_floats() {
  of_thread.give_all();
  common.release_pages();
}

}  // namespace ootd::model
