// The ComplEx decoder's products of complex numbers. Part of cpu/primitives.cpp.
#pragma once

#include "complex/complex.h"
#include "cpu/primitives.h"
#include "cpu/vector.h"

namespace ootd {
namespace {

template <typename L>
struct Complex {
  typename L::Floats real, imaginary;

  static OOTD_INLINE Complex load(const float* source, int64_t half) {
    return {L::load(source), L::load(source + half)};
  }
  OOTD_INLINE void store(float* target, int64_t half) const {
    L::store(target, real);
    L::store(target + half, imaginary);
  }
  OOTD_INLINE void add_to(float* target, int64_t half) const {
    L::add(target, real);
    L::add(target + half, imaginary);
  }
  OOTD_INLINE Complex times(float factor) const { return {real * factor, imaginary * factor}; }
  OOTD_INLINE Complex times(const Complex& other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
  OOTD_INLINE Complex times_conjugate(const Complex& other) const {
    return {real * other.real + imaginary * other.imaginary,
            imaginary * other.real - real * other.imaginary};
  }
};

template <int Count>
void rotate(const float* state, const float* relations, int64_t count, int64_t half,
            float* queries) {
  for_each_vector<Count>(half, [=](auto lanes, int64_t e) {
    using C = Complex<decltype(lanes)>;
    const C subject = C::load(state + e, half);
    for (int64_t r = 0, at = e; r < count; ++r, at += 2 * half) {
      C::load(relations + at, half).times(subject).store(queries + at, half);
    }
  });
}

template <int Count>
void rotate_backward(const float* state, const float* relations, int64_t count, int64_t half,
                     const float* query_gradients, float* state_gradient,
                     Rows<float> relation_gradients) {
  for_each_vector<Count>(half, [=](auto lanes, int64_t e) {
    using C = Complex<decltype(lanes)>;
    const C subject = C::load(state + e, half);
    C total{};
    for (int64_t r = 0, at = e; r < count; ++r, at += 2 * half) {
      const C upstream = C::load(query_gradients + at, half);
      const C term = upstream.times_conjugate(C::load(relations + at, half));
      total = {total.real + term.real, total.imaginary + term.imaginary};
      upstream.times_conjugate(subject).add_to(
          relation_gradients.data + r * relation_gradients.row_stride + e, half);
    }
    total.add_to(state_gradient + e, half);
  });
}

// Calls body(lanes, half). For the usual sizes, one kind of vector covers it in an unrolled loop.
template <int Count, typename Body>
OOTD_INLINE void with_half(int64_t half, Body body) {
  if (half == 32) return body(Lanes<Count>(), Fixed<32>());
  half == 24 ? body(Lanes<(Count < 8 ? Count : 8)>(), Fixed<24>()) : body(Lanes<Count>(), half);
}

template <int Count>
void score(const Graphs& graphs, const Edge* entries, int64_t count, float* logits) {
  const float *states = graphs.states, *relations = graphs.relations, *bias = graphs.bias;
  with_half<Count>(graphs.width / 2, [=](auto widest, auto half) {
    for (int64_t i = 0; i < count; ++i) {
      const Edge entry = entries[i];
      const float sum = sum_vectors<decltype(widest)::kCount>(half, [=](auto lanes, int64_t e) {
        const auto of = [=](const float* rows, int64_t row) {
          return Complex<decltype(lanes)>::load(rows + row * 2 * half + e, half);
        };
        const auto query = of(relations, entry.relation).times(of(states, entry.subject));
        return query.times_conjugate(of(states, entry.object)).real;
      });
      logits[i] = sum + bias[entry.relation];
    }
  });
}

template <int Count>
void score_backward(const Graphs& graphs, const Edge* entries, int64_t count, const float* upstream,
                    const GraphGradients& gradients) {
  const float *states = graphs.states, *relations = graphs.relations;
  float *to_states = gradients.states, *to_parameters = gradients.parameters;
  with_half<Count>(graphs.width / 2, [=](auto widest, auto half) {
    for (int64_t i = 0; i < count; ++i) {
      const Edge entry = entries[i];
      const int64_t first = entry.subject * 2 * half, second = entry.object * 2 * half;
      const float weight = upstream[i];
      float* parameters = to_parameters + entry.relation * (2 * half + 2);
      for_each_vector<decltype(widest)::kCount>(half, [=](auto lanes, int64_t e) {
        using C = Complex<decltype(lanes)>;
        const C subject = C::load(states + first + e, half).times(weight);
        const C relation = C::load(relations + entry.relation * 2 * half + e, half);
        const C object = C::load(states + second + e, half);
        object.times_conjugate(relation).times(weight).add_to(to_states + first + e, half);
        object.times_conjugate(subject).add_to(parameters + e, half);
        relation.times(subject).add_to(to_states + second + e, half);
      });
      parameters[2 * half] += weight;
    }
  });
}

}  // namespace
}  // namespace ootd
