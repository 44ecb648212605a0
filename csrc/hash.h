// Random bits with no state: number n of a stream is mix(key + n * kGoldenStep).
#pragma once

#include "devices.h"

namespace ootd {

constexpr uint64_t kGoldenStep = 0x9e3779b97f4a7c15;

// The SplitMix64 hash.
OOTD_EVERYWHERE uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace ootd
