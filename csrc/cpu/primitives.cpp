// Compiled once for each instruction set, which CMake describes by OOTD_SET (its name), OOTD_LANES
// (floats in a vector) and OOTD_SUMS (registers for a tile).
#include "cpu/primitives.h"

#include "cpu/tile.h"
#include "cpu/vector.h"
#include "graph_layer/loops.h"

namespace ootd {
namespace {

constexpr int kLanes = OOTD_LANES;

void transpose(Rows<const float> source, int64_t rows, int64_t columns, Rows<float> result) {
  using L = Lanes<4>;
  const auto low = [](L::Floats a, L::Floats b) { return L::Floats{a[0], b[0], a[1], b[1]}; };
  const auto high = [](L::Floats a, L::Floats b) { return L::Floats{a[2], b[2], a[3], b[3]}; };
  const int64_t whole_rows = rows - rows % 4, whole_columns = columns - columns % 4;
  for (int64_t i = 0; i < whole_rows; i += 4) {
    for (int64_t j = 0; j < whole_columns; j += 4) {
      const auto row = [&](int k) {
        return L::load(source.data + (i + k) * source.row_stride + j);
      };
      const auto column = [&](int k) { return result.data + (j + k) * result.row_stride + i; };
      const auto even_low = low(row(0), row(2)), odd_low = low(row(1), row(3));
      const auto even_high = high(row(0), row(2)), odd_high = high(row(1), row(3));
      L::store(column(0), low(even_low, odd_low));
      L::store(column(1), high(even_low, odd_low));
      L::store(column(2), low(even_high, odd_high));
      L::store(column(3), high(even_high, odd_high));
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      result.data[j * result.row_stride + i] = source.data[i * source.row_stride + j];
    }
  }
}

float softplus(float* values, int64_t count, float* each) {
  return sum_vectors<kLanes>(count, [=](auto lanes, int64_t i) {
    const auto result = softplus_and_sigmoid<decltype(lanes)>(lanes.load(values + i), values + i);
    if (each) lanes.store(each + i, result);
    return result;
  });
}

Largest softmax(float* values, int64_t count) {
  float top = values[0];
  for_each_vector<kLanes>(count, [&](auto lanes, int64_t i) {
    const float own = lanes.largest(lanes.load(values + i));
    top = own > top ? own : top;
  });
  int64_t index = 0;
  while (index < count - 1 && values[index] < top) ++index;
  const float total = sum_vectors<kLanes>(count, [=](auto lanes, int64_t i) {
    const auto power = decay<decltype(lanes)>(lanes.load(values + i) - top);
    lanes.store(values + i, power);
    return power;
  });
  const float share = 1.0f / total;
  for_each_vector<kLanes>(count, [=](auto lanes, int64_t i) {
    lanes.store(values + i, lanes.load(values + i) * share);
  });
  return {top, index};
}

float dot(const float* left, const float* right, int64_t count) {
  return sum_vectors<kLanes>(
      count, [=](auto lanes, int64_t i) { return lanes.load(left + i) * lanes.load(right + i); });
}

template <bool Adds>
void move_rows(const RowRoute& route, const float* source, float* target) {
  with_width(route.width, [=, count = route.count, to = route.to, from = route.from,
                           scale = route.scale](auto width) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t given = from ? from[i] : i, taken = to ? to[i] : i;
      if (taken < 0 || (Adds && given < 0)) continue;
      for_each_vector<kLanes>(width, [=](auto lanes, int64_t e) {
        const auto own = given < 0 ? lanes.repeat(0.0f) : lanes.load(source + given * width + e);
        float* place = target + taken * width + e;
        lanes.store(place, Adds ? lanes.load(place) + scale * own : scale * own);
      });
    }
  });
}

void add_products(const float* left, const float* right, int64_t count, float* target) {
  for_each_vector<kLanes>(count, [=](auto lanes, int64_t i) {
    lanes.add(target + i, lanes.load(left + i) * lanes.load(right + i));
  });
}

void pass_rectified(const float* results, int64_t count, float* gradients) {
  for_each_vector<kLanes>(count, [=](auto lanes, int64_t i) {
    const auto gradient = lanes.load(gradients + i);
    lanes.store(gradients + i, lanes.load(results + i) <= 0.0f ? lanes.repeat(0.0f) : gradient);
  });
}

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

void rotate(const float* state, const float* relations, int64_t count, int64_t half,
            float* queries) {
  for_each_vector<kLanes>(half, [=](auto lanes, int64_t e) {
    using C = Complex<decltype(lanes)>;
    const C subject = C::load(state + e, half);
    for (int64_t r = 0, at = e; r < count; ++r, at += 2 * half) {
      C::load(relations + at, half).times(subject).store(queries + at, half);
    }
  });
}

void rotate_backward(const float* state, const float* relations, int64_t count, int64_t half,
                     const float* query_gradients, float* state_gradient,
                     Rows<float> relation_gradients) {
  for_each_vector<kLanes>(half, [=](auto lanes, int64_t e) {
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

float score(const Triple<const float>& triple, int64_t half) {
  return sum_vectors<kLanes>(half, [=](auto lanes, int64_t e) {
    using C = Complex<decltype(lanes)>;
    const C query = C::load(triple.relation + e, half).times(C::load(triple.subject + e, half));
    return query.times_conjugate(C::load(triple.object + e, half)).real;
  });
}

void score_backward(const Triple<const float>& triple, int64_t half, float upstream,
                    const Triple<float>& gradients) {
  for_each_vector<kLanes>(half, [=](auto lanes, int64_t e) {
    using C = Complex<decltype(lanes)>;
    const C subject = C::load(triple.subject + e, half);
    const C relation = C::load(triple.relation + e, half);
    const C object = C::load(triple.object + e, half).times(upstream);
    object.times_conjugate(relation).add_to(gradients.subject + e, half);
    object.times_conjugate(subject).add_to(gradients.relation + e, half);
    relation.times(subject).times(upstream).add_to(gradients.object + e, half);
  });
}

}  // namespace

#define OOTD_QUOTE(name) #name
#define OOTD_NAME(name) OOTD_QUOTE(name)

namespace OOTD_SET {
extern const Primitives kPrimitives = {OOTD_NAME(OOTD_SET),
                                       kLanes,
                                       multiply<kLanes, OOTD_SUMS>,
                                       transpose,
                                       softplus,
                                       softmax,
                                       dot,
                                       move_rows<false>,
                                       move_rows<true>,
                                       add_products,
                                       pass_rectified,
                                       rotate,
                                       rotate_backward,
                                       score,
                                       score_backward,
                                       finish_graph_layer<kLanes>,
                                       start_graph_backward<kLanes>};
}
}  // namespace ootd
