// One R-GCN layer over an edge list, with its residual and its normalisation:
//
//   projected = nodes @ weight + bias, which holds a row's own term and then one term for each
//   basis update    = own term + the neighbours' basis terms, scaled by relation and direction
//   result    = layer_norm(nodes + relu(update))
#pragma once

#include "devices.h"

namespace ootd {

struct GraphLayer {
  int64_t rows, width, bases, edge_count, relations;
  const float* nodes;         // [rows, width]; the primitives take null for zeros
  const int64_t* edges;       // [edges, 3]: subject, relation, object, in any order
  const float* weight;        // [width, (1 + bases) * width]
  const float* coefficients;  // [relations, 2, bases * width]: along an edge, then against it
  const float* gain;          // [width]

  OOTD_EVERYWHERE bool holds(const int64_t* edge) const {
    const auto within = [](uint64_t value, uint64_t count) { return value < count; };
    return within(edge[0], rows) & within(edge[1], relations) & within(edge[2], rows);
  }
};

struct GraphForward {
  const float* bias;   // [(1 + bases) * width]
  const float* shift;  // [width]
  float* projected;    // [rows, (1 + bases) * width], with the update in place of the own term
  float* result;       // [rows, width]
};

// After `upstream`, each is the gradient of what it names.
struct GraphBackward {
  const float* saved;  // the forward pass's `projected`
  const float* upstream;
  float *projected, *nodes, *weight, *bias, *coefficients, *gain, *shift;
};

// A bad edge throws std::out_of_range on the CPU. On the GPU it makes the first row NaN.
void graph_layer_forward(const Gpu& gpu, const GraphLayer& layer, const GraphForward& pass);
void graph_layer_backward(const Gpu& gpu, const GraphLayer& layer, const GraphBackward& pass);
void graph_layer_forward(const Cpu& cpu, const GraphLayer& layer, const GraphForward& pass);
void graph_layer_backward(const Cpu& cpu, const GraphLayer& layer, const GraphBackward& pass);

}  // namespace ootd
