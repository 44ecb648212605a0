// Runs a test on every build of the CPU kernels, or on the emulated GPU.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "check.h"
#include "cpu/instruction_sets.h"
#include "cuda_runtime.h"
#include "devices.h"

namespace ootd {

// The tile shapes of AVX-512, compiled for any processor.
namespace wide {
extern const Primitives kPrimitives;
}

// Starts as NaN (or -1), so that a value never written shows. It ends at a page that cannot be
// touched, so an overrun crashes, and the bytes before it are checked when it is freed.
template <typename T>
class Array {
 public:
  explicit Array(int64_t count) : count_(count) {
    const size_t page = sysconf(_SC_PAGESIZE), usable = (count * sizeof(T) / page + 2) * page;
    mapped_ = usable + page;
    void* start =
        mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    start_ = static_cast<unsigned char*>(std::memset(start, 0xff, usable));
    CHECK(mprotect(start_ + usable, page, PROT_NONE) == 0);
    data_ = reinterpret_cast<T*>(start_ + usable) - count;
  }
  explicit Array(const std::vector<T>& values) : Array(values.size()) {
    std::copy(values.begin(), values.end(), data_);
  }
  Array(const Array&) = delete;
  ~Array() {
    CHECK(std::all_of(start_, reinterpret_cast<unsigned char*>(data_),
                      [](int b) { return b == 0xff; }));
    munmap(start_, mapped_);
  }

  operator T*() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + count_; }
  int64_t size() const { return count_; }

 private:
  int64_t count_;
  size_t mapped_;
  unsigned char* start_;
  T* data_;
};

// Multiples of 1/8 in [-1, 1]. Their products add exactly, so a float and a double always fall on
// the same side of a ReLU or a threshold.
inline std::vector<float> eighths(int64_t count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = (static_cast<int>(random() % 17) - 8) / 8.0f;
  return values;
}

inline void check_close(const Array<float>& actual, const std::vector<double>& expected) {
  CHECK(actual.size() == static_cast<int64_t>(expected.size()));
  double largest = 1;
  for (double value : expected) largest = std::max(largest, std::fabs(value));
  for (int64_t i = 0; i < actual.size(); ++i) CHECK_NEAR(actual[i], expected[i], 1e-5 * largest);
}

inline bool all_nan(const float* values, int64_t count) {
  return std::all_of(values, values + count, [](float value) { return std::isnan(value); });
}

template <typename Action>
bool throws(Action action) {
  try {
    action();
  } catch (const std::logic_error&) {
    return true;
  }
  return false;
}

inline double exact_softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
}
inline double exact_sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <typename Device>
constexpr bool kIsGpu = std::is_same_v<Device, Gpu>;

// `kind` is "cpu" or "emulated_cuda".
template <typename Test>
void on_each_device(const std::string& kind, Test test) {
  if (kind == "cpu") {
    std::vector<const Primitives*> sets = available_instruction_sets();
    sets.push_back(&wide::kPrimitives);
    for (const Primitives* set : sets) {
      std::printf("%s\n", set->name);
      test(Cpu{*set, 2});
    }
    return;
  }
  CHECK(kind == "emulated_cuda");
  for (bool backwards : {false, true}) {
    emulation::backwards = backwards;
    std::vector<std::unique_ptr<Array<char>>> scratch;
    test(Gpu{nullptr, [&](size_t bytes) -> void* {
               return *scratch.emplace_back(std::make_unique<Array<char>>(bytes));
             }});
  }
}

}  // namespace ootd
