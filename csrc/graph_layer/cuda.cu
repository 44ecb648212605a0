// Between the products, a warp takes one edge or one row, and its lanes share the channels.
#include "cuda/products.cuh"
#include "graph_layer/graph_layer.h"

namespace ootd {
namespace {

// Calls body(from, to, coefficient) for this lane's channels of both messages of this warp's edge.
// Returns false for an edge that is out of range.
template <typename Body>
__device__ bool for_each_message(const GraphLayer& layer, Body body) {
  if (own_item() >= layer.edge_count) return true;
  const int64_t* edge = layer.edges + 3 * own_item();
  if (!layer.holds(edge)) return false;
  const int64_t width = layer.width, terms = layer.bases * width;
  const int64_t subject = edge[0] * (width + terms), object = edge[2] * (width + terms);
  for (int64_t at = lane(); at < terms; at += kWarp) {
    body(subject + width + at, object + at % width, edge[1] * 2 * terms + at);
    body(object + width + at, subject + at % width, (edge[1] * 2 + 1) * terms + at);
  }
  return true;
}

__global__ void send_messages(GraphLayer layer, float* projected) {
  const bool sound = for_each_message(layer, [&](int64_t from, int64_t to, int64_t coefficient) {
    atomicAdd(projected + to, layer.coefficients[coefficient] * projected[from]);
  });
  if (!sound && layer.rows > 0) atomicAdd(projected, NAN);
}

__global__ void return_messages(GraphLayer layer, GraphBackward pass) {
  for_each_message(layer, [&](int64_t from, int64_t to, int64_t coefficient) {
    atomicAdd(pass.projected + from, pass.projected[to] * layer.coefficients[coefficient]);
    atomicAdd(pass.coefficients + coefficient, pass.projected[to] * pass.saved[from]);
  });
}

// node + relu(update) of this warp's row, with a mean of 0 and a deviation of 1.
struct Normal {
  const float *node, *update;
  float mean = 0, scale = 1;

  __device__ Normal(const GraphLayer& layer, const float* projected)
      : node(layer.nodes + own_item() * layer.width),
        update(projected + own_item() * (1 + layer.bases) * layer.width) {
    mean = channel_sum(layer.width, *this) / layer.width;
    const float squares =
        channel_sum(layer.width, [&](int64_t e) { return (*this)(e) * (*this)(e); });
    scale = 1 / sqrtf(squares / layer.width + 1e-5f);
  }
  __device__ float operator()(int64_t e) const {
    return (node[e] + (update[e] < 0 ? 0 : update[e]) - mean) * scale;
  }
};

__global__ void normalise_rows(GraphLayer layer, GraphForward pass) {
  if (own_item() >= layer.rows) return;
  const Normal normal(layer, pass.projected);
  for (int64_t e = lane(); e < layer.width; e += kWarp) {
    pass.result[own_item() * layer.width + e] = normal(e) * layer.gain[e] + pass.shift[e];
  }
}

// Leaves the residual's gradient in `nodes`, and the normalised rows in `normals`.
__global__ void differentiate_rows(GraphLayer layer, GraphBackward pass, float* normals) {
  if (own_item() >= layer.rows) return;
  const int64_t width = layer.width, stride = (1 + layer.bases) * width, at = own_item() * width;
  const Normal normal(layer, pass.saved);
  const auto direct = [&](int64_t e) { return pass.upstream[at + e] * layer.gain[e]; };
  const float level = channel_sum(width, direct) / width;
  const float slope = channel_sum(width, [&](int64_t e) { return direct(e) * normal(e); }) / width;
  for (int64_t e = lane(); e < stride; e += kWarp) {
    float to_node = 0;
    if (e < width) {
      normals[at + e] = normal(e);
      pass.nodes[at + e] = to_node = (direct(e) - level - normal(e) * slope) * normal.scale;
    }
    pass.projected[own_item() * stride + e] = e < width && normal.update[e] > 0 ? to_node : 0;
  }
}

}  // namespace

void graph_layer_forward(const Gpu& gpu, const GraphLayer& layer, const GraphForward& pass) {
  const int64_t width = layer.width, stride = (1 + layer.bases) * width;
  const Strided nodes{layer.nodes, width, 1}, weight{layer.weight, stride, 1};
  queue_product<Adjacent::kColumns>(
      gpu, {layer.rows, stride, width, nodes, weight, pass.projected, {pass.bias, 0}});
  launch_warps(gpu, send_messages, layer.edge_count, layer, pass.projected);
  launch_warps(gpu, normalise_rows, layer.rows, layer, pass);
}

void graph_layer_backward(const Gpu& gpu, const GraphLayer& layer, const GraphBackward& pass) {
  const int64_t rows = layer.rows, width = layer.width, stride = (1 + layer.bases) * width;
  float* normals = gpu.scratch<float>(rows * width);
  launch_warps(gpu, differentiate_rows, rows, layer, pass, normals);
  queue_column_sums(gpu, pass.upstream, normals, rows, width, pass.gain);
  queue_column_sums(gpu, pass.upstream, nullptr, rows, width, pass.shift);
  queue_zeros(gpu, pass.coefficients, layer.relations * 2 * layer.bases * width);
  launch_warps(gpu, return_messages, layer.edge_count, layer, pass);
  queue_column_sums(gpu, pass.projected, nullptr, rows, stride, pass.bias);

  const Strided upstream{pass.projected, stride, 1}, transposed{layer.weight, 1, stride};
  queue_product<Adjacent::kRows>(
      gpu, {rows, width, stride, upstream, transposed, pass.nodes, {pass.nodes, width}});
  queue_deep_product(gpu, {width, stride, rows, {layer.nodes, 1, width}, upstream, pass.weight});
}

}  // namespace ootd
