// Compiled once for each instruction set, which CMake describes by OOTD_SET (its name), OOTD_LANES
// (floats in a vector) and OOTD_SUMS (registers for a tile).
#include "cpu/primitives.h"

#include <utility>

#include "complex/loops.h"
#include "cpu/sparse.h"
#include "cpu/tile.h"
#include "cpu/vector.h"
#include "graph_layer/loops.h"
#include "object_mlp/loops.h"

namespace ootd {
namespace {

constexpr int kLanes = OOTD_LANES;

// Within each Span of lanes, the first or the second halves of two vectors, taken by turns of Run.
template <int Span, int Run, int Half, typename Floats, int... Lane>
OOTD_INLINE Floats interleave(Floats a, Floats b, std::integer_sequence<int, Lane...>) {
  return Floats{(Lane / Run % 2 ? b : a)[Lane / Span * Span + Half * Span / 2 +
                                         Lane % Span / (2 * Run) * Run + Lane % Run]...};
}

// Transposes squares of Span / Run elements a side, each of which is Run lanes. A square's rows are
// the vectors that lie Run apart.
template <int Count, int Span, int Run, typename Floats>
OOTD_INLINE void transpose_squares(Floats (&vectors)[Count]) {
  constexpr std::make_integer_sequence<int, Count> kEach;
  constexpr int kSide = Span / Run;
  OOTD_UNROLL for (int round = 1; round < kSide; round *= 2) {
    Floats next[Count];
    OOTD_UNROLL for (int k = 0; k < Count; ++k) {
      const int row = k / Run % kSide, source = k + (row / 2 - row) * Run;
      const Floats a = vectors[source], b = vectors[source + kSide / 2 * Run];
      next[k] =
          row % 2 ? interleave<Span, Run, 1>(a, b, kEach) : interleave<Span, Run, 0>(a, b, kEach);
    }
    OOTD_UNROLL for (int k = 0; k < Count; ++k) vectors[k] = next[k];
  }
}

// Whole squares of Count, and then what is left in smaller ones.
template <int Count>
void transpose(Rows<const float> source, int64_t rows, int64_t columns, Rows<float> result) {
  using L = Lanes<Count>;
  const int64_t whole_rows = rows - rows % Count, whole_columns = columns - columns % Count;
  for (int64_t i = 0; i < whole_rows; i += Count) {
    for (int64_t j = 0; j < whole_columns; j += Count) {
      typename L::Floats square[Count];
      OOTD_UNROLL for (int k = 0; k < Count; ++k) {
        square[k] = L::load(source.data + (i + k) * source.row_stride + j);
      }
      if constexpr (Count > 1) {  // AVX2 moves single lanes quickly only within groups of four
        transpose_squares<Count, 4, 1>(square);
        transpose_squares<Count, Count, 4>(square);
      }
      OOTD_UNROLL for (int k = 0; k < Count; ++k) {
        L::store(result.data + (j + k) * result.row_stride + i, square[k]);
      }
    }
  }
  if constexpr (Count > 1) {
    const auto rest = [&](int64_t i, int64_t j, int64_t height, int64_t width) {
      transpose<(Count > 4 ? 4 : 1)>({source.data + i * source.row_stride + j, source.row_stride},
                                     height, width,
                                     {result.data + j * result.row_stride + i, result.row_stride});
    };
    rest(0, whole_columns, whole_rows, columns - whole_columns);
    rest(whole_rows, 0, rows - whole_rows, columns);
  }
}

float softplus(float* values, int64_t count) {
  return sum_vectors<kLanes>(count, [=](auto lanes, int64_t i) {
    return softplus_and_sigmoid<decltype(lanes)>(lanes.load(values + i), values + i);
  });
}

Largest softmax(float* values, int64_t count) {
  float top = values[0];
  for_each_vector<kLanes>(count, [&](auto lanes, int64_t i) {
    const float largest = lanes.largest(lanes.load(values + i));
    top = largest > top ? largest : top;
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

int64_t find_above(const float* values, int64_t count, float threshold, int64_t* places) {
  using L = Lanes<kLanes>;
  constexpr int64_t kRun = 4 * kLanes;  // most runs have none
  int64_t found = 0;
  for (int64_t start = 0; start < count; start += kRun) {
    const int64_t length = count - start < kRun ? count - start : kRun;
    auto top = L::repeat(threshold);
    for (int64_t i = start; length == kRun && i < start + kRun; i += kLanes) {
      top = L::load(values + i) > top ? L::load(values + i) : top;
    }
    if (length == kRun && !(L::largest(top) > threshold)) continue;
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      if (length == kRun && !(top[lane] > threshold)) continue;
      for (int64_t i = start + lane; i < start + length; i += kLanes) {
        if (values[i] > threshold) places[found++] = i;
      }
    }
  }
  return found;
}

template <bool Adds>
void move_rows(const RowRoute& route, const float* source, float* target) {
  with_width(route.width, [=, count = route.count, to = route.to, from = route.from,
                           scale = route.scale](auto width) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t given = from ? from[i] : i, taken = to ? to[i] : i;
      if (taken < 0 || (Adds && given < 0)) continue;
      for_each_vector<kLanes>(width, [=](auto lanes, int64_t e) {
        const auto loaded = given < 0 ? lanes.repeat(0.0f) : lanes.load(source + given * width + e);
        float* place = target + taken * width + e;
        lanes.store(place, Adds ? lanes.load(place) + scale * loaded : scale * loaded);
      });
    }
  });
}

void add_products(const float* initial, const float* left, const float* right, int64_t count,
                  float* target) {
  for_each_vector<kLanes>(count, [=](auto lanes, int64_t i) {
    const auto product = lanes.load(left + i) * lanes.load(right + i);
    lanes.store(target + i, initial ? lanes.load(initial + i) + product : product);
  });
}

void pass_rectified(const float* results, int64_t count, float* gradients) {
  for_each_vector<kLanes>(count, [=](auto lanes, int64_t i) {
    const auto gradient = lanes.load(gradients + i);
    lanes.store(gradients + i, lanes.load(results + i) <= 0.0f ? lanes.repeat(0.0f) : gradient);
  });
}

}  // namespace

#define OOTD_QUOTE(name) #name
#define OOTD_NAME(name) OOTD_QUOTE(name)

namespace OOTD_SET {
extern const Primitives kPrimitives = {OOTD_NAME(OOTD_SET),
                                       kLanes,
                                       multiply<kLanes, OOTD_SUMS>,
                                       multiply_sparse<kLanes>,
                                       transpose<kLanes>,
                                       softplus,
                                       softmax,
                                       dot,
                                       find_above,
                                       move_rows<false>,
                                       move_rows<true>,
                                       add_products,
                                       pass_rectified,
                                       rotate<kLanes>,
                                       rotate_backward<kLanes>,
                                       score<kLanes>,
                                       score_backward<kLanes>,
                                       finish_graph_layer<kLanes>,
                                       start_graph_backward<kLanes>,
                                       finish_states<kLanes>,
                                       start_states_backward<kLanes>};
}
}  // namespace ootd
