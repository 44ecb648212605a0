// The generator that breaks ties.
#pragma once

#include <cstdint>

namespace ootd::mcts {

// A 64-bit linear congruential generator (Knuth's MMIX constants). Unlike the distributions of
// <random>, it gives the same draws with every standard library, and in the Python tree.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {
    // One step leaves the high bits of neighbouring seeds a fixed distance apart.
    step();
    state_ ^= state_ >> 32;
  }

  // One that goes on from where another stands.
  static Random at(uint64_t state) {
    Random random(0);
    random.state_ = state;
    return random;
  }
  uint64_t state() const { return state_; }

  // A draw from 0 to count - 1, taken from the high bits because the low ones have short periods.
  int64_t below(int64_t count) {
    step();
    return static_cast<int64_t>(state_ >> 32) % count;
  }

 private:
  void step() { state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL; }

  uint64_t state_;
};

}  // namespace ootd::mcts
