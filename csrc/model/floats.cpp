#include "model/floats.h"

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/parallel.h"

namespace ootd::model {
namespace {

constexpr int64_t kMostKept = 32 << 20;  // floats, of which many were never touched

// Blocks of 2^n floats. The one that was freed last is the likeliest to be in the cache.
struct Pool {
  std::array<std::vector<float*>, 63> blocks;
  int64_t kept = 0;

  ~Pool() {
    for (const auto& alike : blocks) {
      for (float* block : alike) CacheAligned<float>().deallocate(block, 0);
    }
    kept = kMostKept;  // a value may outlive its thread's pool
  }
};

thread_local Pool pool;

}  // namespace

void Recycle::operator()(float* block) const {
  const int64_t size = int64_t{1} << size_class;
  if (pool.kept + size > kMostKept) return CacheAligned<float>().deallocate(block, 0);
  pool.blocks[size_class].push_back(block);
  pool.kept += size;
}

Floats uninitialised(int64_t count) {
  const int size_class = 64 - __builtin_clzll(std::max<int64_t>(count, 64) - 1);
  const int64_t size = int64_t{1} << size_class;
  std::vector<float*>& alike = pool.blocks[size_class];
  if (alike.empty()) return {CacheAligned<float>().allocate(size), {size_class}};
  float* block = alike.back();
  alike.pop_back();
  pool.kept -= size;
  return {block, {size_class}};
}

Floats zeroed(int64_t count) {
  Floats block = uninitialised(count);
  std::fill_n(block.get(), count, 0.0f);
  return block;
}

}  // namespace ootd::model
