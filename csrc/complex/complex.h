// The ComplEx graph decoder over a ragged batch of graphs:
//
//   logit(i, r, j) = Re <w_r, z_i, conj(z_j)> + bias[r] + bonus[r] * [(i, r, j) in previous]
//                    + added_logits[k] if (i, r, j) == added[k]
//
// Bad offsets or edges throw on the CPU. On the GPU they throw where a size is read back anyway
// (largest_graph, complex_decode), and otherwise make every result NaN.
#pragma once

#include <functional>

#include "devices.h"

namespace ootd {

// The ends are rows of the whole batch.
struct Edge {
  int64_t subject, relation, object;
};

// Lexicographic, and without branches for the sake of binary searches.
OOTD_EVERYWHERE bool operator<(const Edge& a, const Edge& b) {
  const bool rest =
      (a.relation < b.relation) | ((a.relation == b.relation) & (a.object < b.object));
  return (a.subject < b.subject) | ((a.subject == b.subject) & rest);
}

OOTD_EVERYWHERE bool operator==(const Edge& a, const Edge& b) {
  return a.subject == b.subject && a.relation == b.relation && a.object == b.object;
}

// Sorted, without duplicates.
struct Edges {
  const Edge* data;
  int64_t count;

  OOTD_EVERYWHERE const Edge* begin() const { return data; }
  OOTD_EVERYWHERE const Edge* end() const { return data + count; }
  OOTD_EVERYWHERE int64_t count_before(const Edge& edge) const {
    return partition_point(count, [&](int64_t i) { return data[i] < edge; });
  }
  // Null if it is absent.
  OOTD_EVERYWHERE const Edge* find(const Edge& edge) const {
    const int64_t at = count_before(edge);
    return at < count && !(edge < data[at]) ? data + at : nullptr;
  }
  OOTD_EVERYWHERE bool contains(const Edge& edge) const { return find(edge) != nullptr; }
  // `element` points into this list, as do those of `find` and of any part of the list.
  OOTD_EVERYWHERE int64_t index_of(const Edge* element) const { return element - data; }
  // Those from `first` up to, but without, `last`.
  OOTD_EVERYWHERE Edges between(const Edge& first, const Edge& last) const {
    const int64_t start = count_before(first);
    return {data + start, count_before(last) - start};
  }
  OOTD_EVERYWHERE Edges leaving(int64_t first_row, int64_t rows) const {
    return between({first_row, 0, 0}, {first_row + rows, 0, 0});
  }
};

struct Graphs {
  int64_t count, rows, relation_count;
  int64_t width;           // real parts, then as many imaginary parts
  const float* states;     // [rows, width]
  const int64_t* offsets;  // [count + 1]
  const float* relations;  // [relations, width]
  const float* bias;       // [relations]
  const float* bonus;      // [relations], or null for zeros
  Edges previous;
  Edges added;
  const float* added_logits;  // [added]

  OOTD_EVERYWHERE int64_t size(int64_t graph) const { return offsets[graph + 1] - offsets[graph]; }
  OOTD_EVERYWHERE int64_t graph_of(int64_t row) const { return segment_of(offsets, count, row); }
  // The entries that get the bonus.
  OOTD_EVERYWHERE Edges remembered() const { return bonus ? previous : Edges{}; }
  // A row of parameters is a relation's weights, its bias and its bonus.
  OOTD_EVERYWHERE int64_t parameter_width() const { return width + 2; }
};

// Each graph's gradients, kept apart. A loss computes them along with its value, and the backward
// pass has only to weigh them, so no logit is stored or computed twice.
struct GraphGradients {
  float* states;        // [rows, width]
  float* parameters;    // [graphs, relations, width + 2]
  float* added_logits;  // [added]
};

struct Loss {
  Edges edges;
  float* values;  // [graphs]
  bool differentiate;
  GraphGradients gradients;
};

// The backward pass of a loss: each graph's gradients, times that of its value.
struct Weighing {
  int64_t count, rows, width, parameter_count;
  const int64_t* offsets;   // [count + 1]
  const float* upstream;    // [count]
  const float* states;      // [rows, width]
  const float* parameters;  // [count, parameter_count]
  float* state_gradients;   // [rows, width]
  float* parameter_sums;    // [parameter_count]
  Edges added;
  const float* added_logits;  // [added]
  float* added_gradients;     // [added]
};

struct Resampling {
  uint64_t seed;
  double ratio;
  bool importance;
};

// [graphs, relations, side, side]
template <typename T>
struct Dense {
  T* data;
  int64_t side;
};

using AllocateEdges = std::function<Edge*(int64_t count)>;

int64_t largest_graph(const Cpu& cpu, const Graphs& graphs);
int64_t largest_graph(const Gpu& gpu, const Graphs& graphs);
void complex_scores(const Cpu& cpu, const Graphs& graphs, Dense<float> scores);
void complex_scores(const Gpu& gpu, const Graphs& graphs, Dense<float> scores);
void complex_scores_backward(const Cpu& cpu, const Graphs& graphs, Dense<const float> upstream,
                             const GraphGradients& gradients);
void complex_scores_backward(const Gpu& gpu, const Graphs& graphs, Dense<const float> upstream,
                             const GraphGradients& gradients);
void complex_exact_loss(const Cpu& cpu, const Graphs& graphs, const Loss& loss);
void complex_exact_loss(const Gpu& gpu, const Graphs& graphs, const Loss& loss);
void complex_resampled_loss(const Cpu& cpu, const Graphs& graphs, const Loss& loss,
                            const Resampling& resampling);
void complex_resampled_loss(const Gpu& gpu, const Graphs& graphs, const Loss& loss,
                            const Resampling& resampling);
void complex_weigh(const Cpu& cpu, const Weighing& weighing);
void complex_weigh(const Gpu& gpu, const Weighing& weighing);
void complex_decode(const Cpu& cpu, const Graphs& graphs, float threshold,
                    const AllocateEdges& allocate);
void complex_decode(const Gpu& gpu, const Graphs& graphs, float threshold,
                    const AllocateEdges& allocate);

}  // namespace ootd
