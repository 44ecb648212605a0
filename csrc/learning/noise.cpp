#include <array>
#include <cmath>

#include "hash.h"
#include "learning/learning.h"

namespace ootd {
namespace {

constexpr int kBits = 12, kLevels = 1 << kBits;

// The mean of each of kLevels equally likely slices of the normal distribution.
std::array<float, kLevels> slice_means() {
  std::array<float, kLevels> means;
  const double root_two = std::sqrt(2.0), peak = 1 / std::sqrt(2 * M_PI);
  double edge = 0, density = peak;
  for (int level = kLevels / 2; level < kLevels; ++level) {
    const double below = (level + 1.0) / kLevels;
    for (int step = 0; step < 6; ++step) {  // Newton's method
      edge += (below - std::erfc(-edge / root_two) / 2) / (peak * std::exp(-edge * edge / 2));
    }
    const double next = level + 1 < kLevels ? peak * std::exp(-edge * edge / 2) : 0;
    means[level] = (density - next) * kLevels;
    means[kLevels - 1 - level] = -means[level];
    density = next;
  }
  return means;
}

}  // namespace

void fill_normal(const Cpu&, uint64_t seed, int64_t count, float* values) {
  static const std::array<float, kLevels> means = slice_means();
  constexpr int kInHash = 64 / kBits;
  for (int64_t first = 0; first < count; first += kInHash) {
    const uint64_t bits = mix(mix(seed) + first * kGoldenStep);
    for (int i = 0; i < kInHash && first + i < count; ++i) {
      values[first + i] = means[bits >> i * kBits & (kLevels - 1)];
    }
  }
}

}  // namespace ootd
