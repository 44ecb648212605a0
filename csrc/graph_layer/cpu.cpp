#include <algorithm>
#include <stdexcept>
#include <string>

#include "cpu/products.h"
#include "graph_layer/graph_layer.h"

namespace ootd {
namespace {

void check_edges(const GraphLayer& layer) {
  for (int64_t index = 0; index < 3 * layer.edge_count; index += 3) {
    if (!layer.holds(layer.edges + index)) {
      throw std::out_of_range("edge " + std::to_string(index / 3) + " is out of range for " +
                              std::to_string(layer.rows) + " rows and " +
                              std::to_string(layer.relations) + " relations");
    }
  }
}

}  // namespace

void graph_layer_forward(const Cpu& cpu, const GraphLayer& layer, const GraphForward& pass) {
  check_edges(layer);
  const int64_t width = layer.width, stride = (1 + layer.bases) * width;
  const Strided nodes{layer.nodes, width, 1};
  const Rows<const float> weight{layer.weight, stride}, bias{pass.bias, 0};
  multiply_blocks(cpu, {layer.rows, stride, width, nodes, weight, {pass.projected, stride}, bias});
  cpu.primitives.finish_graph_layer(layer, pass);
}

void graph_layer_backward(const Cpu& cpu, const GraphLayer& layer, const GraphBackward& pass) {
  check_edges(layer);
  const int64_t width = layer.width, stride = (1 + layer.bases) * width;
  std::fill_n(pass.bias, stride, 0.0f);
  std::fill_n(pass.coefficients, layer.relations * 2 * layer.bases * width, 0.0f);
  std::fill_n(pass.gain, width, 0.0f);
  std::fill_n(pass.shift, width, 0.0f);
  cpu.primitives.start_graph_backward(layer, pass);

  Buffer buffer;
  float* transposed = buffer.reserve(stride * width);
  cpu.primitives.transpose({layer.weight, stride}, width, stride, {transposed, width});
  const Strided upstream{pass.projected, stride, 1}, columns{layer.nodes, 1, width};
  const Rows<const float> residual{pass.nodes, width}, projected{pass.projected, stride};
  multiply_blocks(
      cpu,
      {layer.rows, width, stride, upstream, {transposed, width}, {pass.nodes, width}, residual});
  multiply_blocks(cpu, {width, stride, layer.rows, columns, projected, {pass.weight, stride}});
}

}  // namespace ootd
