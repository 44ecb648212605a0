// The inner loops of the CPU kernels. They alone are compiled once for each instruction set.
#pragma once

#include <cstdint>

#include "complex/complex.h"
#include "graph_layer/graph_layer.h"
#include "object_mlp/object_mlp.h"

namespace ootd {

// Element (i, j) is at data[i * row_stride + j].
template <typename T>
struct Rows {
  T* data;
  int64_t row_stride;
};

// Element (i, j) is at data[i * row_stride + j * column_stride], so it can be a transpose.
struct Strided {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// result = initial + left @ right. An element's value does not depend on the other rows.
struct Product {
  int64_t rows, columns, depth;
  Strided left;               // [rows, depth]
  Rows<const float> right;    // [depth, columns]
  Rows<float> result;         // [rows, columns]
  Rows<const float> initial;  // null for zeros; a stride of 0 repeats one row; may be `result`
  bool rectify;               // ends with a ReLU
};

// Row from[i] of a source, times `scale`, goes to row to[i] of a target. A null list is 0, 1, 2 and
// so on. Row -1 holds zeros, and drops what it is sent.
struct RowRoute {
  int64_t count, width;
  const int64_t *to, *from;
  float scale;
};

struct Largest {
  float value;
  int64_t index;  // its first place
};

struct Primitives {
  const char* name;
  int lanes;

  void (*multiply)(const Product& product);
  // The same, for a `left` that has many zeros, as after a ReLU. Its column stride must be 1. What
  // a zero would multiply is not read, so it may be anything.
  void (*multiply_sparse)(const Product& product);
  // result[j, i] = source[i, j]
  void (*transpose)(Rows<const float> source, int64_t rows, int64_t columns, Rows<float> result);
  // Replaces each value by its sigmoid and returns the sum of their softplus.
  float (*softplus)(float* values, int64_t count);
  // Replaces at least one value by their softmax, and returns the largest of them.
  Largest (*softmax)(float* values, int64_t count);
  float (*dot)(const float* left, const float* right, int64_t count);
  // Stores the places of the values above the threshold, in any order, and returns their number.
  int64_t (*find_above)(const float* values, int64_t count, float threshold, int64_t* places);

  void (*copy_rows)(const RowRoute& route, const float* source, float* target);
  void (*add_rows)(const RowRoute& route, const float* source, float* target);
  // target = initial + left * right, where `initial` may be null or the target.
  void (*add_products)(const float* initial, const float* left, const float* right, int64_t count,
                       float* target);
  // Clears each gradient whose ReLU gave 0.
  void (*pass_rectified)(const float* results, int64_t count, float* gradients);

  // queries[r] = relations[r] * state, as complex numbers.
  void (*rotate)(const float* state, const float* relations, int64_t count, int64_t half,
                 float* queries);
  // Adds to both gradients.
  void (*rotate_backward)(const float* state, const float* relations, int64_t count, int64_t half,
                          const float* query_gradients, float* state_gradient,
                          Rows<float> relation_gradients);

  // The logit of each entry, without the bonus.
  void (*score)(const Graphs& graphs, const Edge* entries, int64_t count, float* logits);
  // Adds to the gradients of the states, and to one graph's of the relations and the bias.
  void (*score_backward)(const Graphs& graphs, const Edge* entries, int64_t count,
                         const float* upstream, const GraphGradients& gradients);

  void (*finish_graph_layer)(const GraphLayer& layer, const GraphForward& pass);
  void (*start_graph_backward)(const GraphLayer& layer, const GraphBackward& pass);

  // `outputs`, [count, 2 * state], are the second layer's for those `rows`, or their gradients.
  void (*finish_states)(const ObjectMlp& mlp, const MlpForward& pass, const int64_t* rows,
                        int64_t count, const float* outputs);
  void (*start_states_backward)(const ObjectMlp& mlp, const MlpBackward& pass, const int64_t* rows,
                                int64_t count, float* outputs);
};

}  // namespace ootd
