#include <algorithm>
#include <stdexcept>
#include <string>

#include "cpu/parallel.h"
#include "cpu/primitives.h"
#include "graph_layer/graph_layer.h"

namespace ootd {
namespace {

constexpr int64_t kBlock = 96;  // rows that stay in the first-level cache, and fill whole tiles

struct NoWorkspace {};

void check_edges(const GraphLayer& layer) {
  for (int64_t index = 0; index < 3 * layer.edge_count; index += 3) {
    const int64_t* edge = layer.edges + index;
    const auto outside = [](uint64_t value, uint64_t count) { return value >= count; };
    if (outside(edge[0], layer.rows) || outside(edge[1], layer.relations) ||
        outside(edge[2], layer.rows)) {
      throw std::out_of_range("edge " + std::to_string(index / 3) + " is out of range for " +
                              std::to_string(layer.rows) + " rows and " +
                              std::to_string(layer.relations) + " relations");
    }
  }
}

// Shares blocks of the result's rows among the threads.
void multiply_blocks(const Cpu& cpu, const Product& whole, int64_t block) {
  const double operations = static_cast<double>(whole.rows) * whole.columns * whole.depth;
  run_tasks<NoWorkspace>(cpu, divide_up(whole.rows, block), operations, [&](int64_t index, auto&) {
    Product part = whole;
    part.rows = std::min(block, whole.rows - index * block);
    part.left.data += index * block * whole.left.row_stride;
    part.result.data += index * block * whole.result.row_stride;
    part.initial.data += index * block * whole.initial.row_stride;
    for (int64_t done = 0; done < whole.depth; done += 2 * kBlock) {
      part.depth = std::min(2 * kBlock, whole.depth - done);
      cpu.primitives.multiply(part);
      part.left.data += part.depth * whole.left.column_stride;
      part.right.data += part.depth * whole.right.row_stride;
      part.initial = {part.result.data, part.result.row_stride};
    }
  });
}

}  // namespace

void graph_layer_forward(const Cpu& cpu, const GraphLayer& layer, const GraphForward& pass) {
  check_edges(layer);
  const int64_t width = layer.width, stride = (1 + layer.bases) * width;
  const Strided nodes{layer.nodes, width, 1};
  const Rows<const float> weight{layer.weight, stride}, bias{pass.bias, 0};
  multiply_blocks(cpu, {layer.rows, stride, width, nodes, weight, {pass.projected, stride}, bias},
                  kBlock);
  cpu.primitives.finish_graph_layer(layer, pass);
}

void graph_layer_backward(const Cpu& cpu, const GraphLayer& layer, const GraphBackward& pass) {
  check_edges(layer);
  const int64_t width = layer.width, stride = (1 + layer.bases) * width;
  std::fill_n(pass.weight, width * stride, 0.0f);
  std::fill_n(pass.bias, stride, 0.0f);
  std::fill_n(pass.coefficients, layer.relations * 2 * layer.bases * width, 0.0f);
  std::fill_n(pass.gain, width, 0.0f);
  std::fill_n(pass.shift, width, 0.0f);
  cpu.primitives.start_graph_backward(layer, pass);

  Buffer buffer;
  float* transposed = buffer.reserve(stride * width);
  cpu.primitives.transpose({layer.weight, stride}, width, stride, {transposed, width});
  const auto add_product = [&](Product product, int64_t block) {
    product.initial = {product.result.data, product.result.row_stride};
    multiply_blocks(cpu, product, block);
  };
  const Strided upstream{pass.projected, stride, 1}, columns{layer.nodes, 1, width};
  add_product({layer.rows, width, stride, upstream, {transposed, width}, {pass.nodes, width}, {}},
              kBlock);
  add_product(
      {width, stride, layer.rows, columns, {pass.projected, stride}, {pass.weight, stride}, {}},
      divide_up(width, cpu.threads));
}

}  // namespace ootd
