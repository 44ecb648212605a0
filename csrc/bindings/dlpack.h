// The part of the DLPack 1.x binary interface that we read. Only the layouts are fixed by it.
#pragma once

#include <cstdint>

namespace ootd::dlpack {

constexpr uint32_t kMajorVersion = 1;
constexpr int32_t kCpu = 1, kCuda = 2, kPinnedCpu = 3;
constexpr uint8_t kSignedInteger = 0, kFloat = 2;

struct View {
  void* data;
  int32_t device_kind, device_index;
  int32_t dimensions;
  uint8_t number_kind, bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;  // in elements
  uint64_t byte_offset;
};

// The table behind `Tensor.__dlpack_c_exchange_api__`. Its functions return 0, or else leave a
// Python exception set.
struct Exchange {
  uint32_t major_version, minor_version;
  const Exchange* older;
  void* owning_conversions[3];
  int (*view)(void* tensor, View* result);
  int (*current_stream)(int32_t device_kind, int32_t device_index, void** result);
};

}  // namespace ootd::dlpack
