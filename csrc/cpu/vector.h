// Portable SIMD on the compiler's vector extensions.
//
// Everything here has internal linkage and uses no standard template. Otherwise the linker could
// keep an AVX-512 copy of a function and hand it to callers on a machine without AVX-512.
#pragma once

#include <cstdint>

#define OOTD_INLINE inline __attribute__((always_inline))

namespace ootd {
namespace {

// Apart from Lanes, because GCC ignores a vector size inside the template that declares it.
template <int Count>
struct VectorTypes {
  typedef float Floats __attribute__((vector_size(4 * Count)));
  typedef uint32_t Bits __attribute__((vector_size(4 * Count)));
};

template <int Count>
struct Lanes {
  static constexpr int kCount = Count;
  using Floats = typename VectorTypes<Count>::Floats;
  using Bits = typename VectorTypes<Count>::Bits;

  static OOTD_INLINE Floats load(const float* source) {
    Floats values;
    __builtin_memcpy(&values, source, sizeof values);
    return values;
  }
  static OOTD_INLINE void store(float* target, Floats values) {
    __builtin_memcpy(target, &values, sizeof values);
  }
  static OOTD_INLINE void add(float* target, Floats values) {
    store(target, load(target) + values);
  }
  static OOTD_INLINE Floats repeat(float value) { return value - Floats{}; }

  // Combines the two halves of a vector until one value is left.
  template <typename Combine>
  static OOTD_INLINE float fold(Floats values, Combine combine) {
    if constexpr (Count <= 2) {
      return Count == 1 ? values[0] : combine(values[0], values[Count - 1]);
    } else {
      using Half = Lanes<Count / 2>;
      float parts[Count];
      store(parts, values);
      return Half::fold(combine(Half::load(parts), Half::load(parts + Count / 2)), combine);
    }
  }
  static OOTD_INLINE float sum(Floats values) {
    return fold(values, [](auto a, auto b) { return a + b; });
  }
  static OOTD_INLINE float largest(Floats values) {
    return fold(values, [](auto a, auto b) { return a > b ? a : b; });
  }
};

// Calls body(Lanes<n>(), start) to cover [0, count): whole vectors, then ever narrower ones.
template <int Count, typename Body>
OOTD_INLINE void for_each_vector(int64_t count, Body body, int64_t start = 0) {
  for (; start + Count <= count; start += Count) body(Lanes<Count>(), start);
  if constexpr (Count > 1) {
    if (count % Count) for_each_vector<(Count > 4 ? Count / 2 : 1)>(count, body, start);
  }
}

template <int64_t Value>
struct Fixed {
  constexpr operator int64_t() const { return Value; }
};

// Calls body(width). The models' usual width is a constant there, so that short loops unroll.
template <typename Body>
OOTD_INLINE void with_width(int64_t width, Body body) {
  width == 64 ? body(Fixed<64>()) : body(width);
}

// Adds up the vectors that term(Lanes<n>(), start) returns over [0, count).
template <int Count, typename Term>
OOTD_INLINE float sum_vectors(int64_t count, Term term, int64_t start = 0) {
  typename Lanes<Count>::Floats total{};
  for (; start + Count <= count; start += Count) total += term(Lanes<Count>(), start);
  float result = Lanes<Count>::sum(total);
  if constexpr (Count > 1) {
    if (count % Count) result += sum_vectors<(Count > 4 ? Count / 2 : 1)>(count, term, start);
  }
  return result;
}

// exp(-|x|), or exactly 0 beyond |x| = 40. What is left can be squared, or multiplied by a state,
// without becoming a denormal number, on which some processors are a hundred times slower.
template <typename L, typename Floats = typename L::Floats>
OOTD_INLINE Floats decay(Floats x) {
  using Bits = typename L::Bits;
  const Floats negative = (Floats)((Bits)x | 0x80000000u);
  const auto vanishes = negative < -40.0f;
  const Floats exponent = vanishes ? Floats{} : negative;
  // Adding 1.5 * 2^23 rounds to a whole number and leaves that number in the low bits.
  const Floats shifted = exponent * 1.44269504f + 12582912.0f;
  const Floats twos = shifted - 12582912.0f;
  // ln 2 in two parts, of which the first multiplies exactly.
  const Floats rest = (exponent - twos * 0.693145752f) - twos * 1.42860677e-6f;
  Floats series = rest * (1.0f / 720) + 1.0f / 120;
  series = series * rest + 1.0f / 24;
  series = series * rest + 1.0f / 6;
  series = series * rest + 0.5f;
  series = series * rest + 1.0f;
  series = series * rest + 1.0f;
  const Floats power = (Floats)(((Bits)shifted + 127u) << 23);
  return vanishes ? Floats{} : series * power;
}

// Returns softplus(x) and stores sigmoid(x), with a small relative error in both tails.
template <typename L, typename Floats = typename L::Floats>
OOTD_INLINE Floats softplus_and_sigmoid(Floats x, float* sigmoid) {
  const Floats small = decay<L>(x);
  const Floats reciprocal = 1.0f / ((small + 1.0f) * (small + 2.0f));  // serves two quotients
  const auto positive = x > 0.0f;
  L::store(sigmoid, (positive ? L::repeat(1.0f) : small) * (small + 2.0f) * reciprocal);
  // log(1 + t) = 2 atanh(t / (2 + t)), whose argument is at most 1/3.
  const Floats argument = small * (small + 1.0f) * reciprocal;
  const Floats square = argument * argument;
  Floats series = square * (2.0f / 11) + 2.0f / 9;
  series = series * square + 2.0f / 7;
  series = series * square + 2.0f / 5;
  series = series * square + 2.0f / 3;
  series = series * square + 2.0f;
  return series * argument + (positive ? x : Floats{});
}

}  // namespace
}  // namespace ootd
