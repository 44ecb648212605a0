#include <algorithm>

#include "cpu/products.h"
#include "linear/linear.h"

namespace ootd {

void linear_forward(const Cpu& cpu, const Linear& layer, const float* bias, bool rectify,
                    float* result) {
  const int64_t in = layer.input_size, out = layer.output_size;
  Buffer buffer;
  float* transposed = buffer.reserve(in * out);
  cpu.primitives.transpose({layer.weight, in}, out, in, {transposed, out});
  multiply_blocks(cpu, {layer.rows,
                        out,
                        in,
                        {layer.inputs, in, 1},
                        {transposed, out},
                        {result, out},
                        {bias, 0},
                        rectify});
}

void linear_backward(const Cpu& cpu, const Linear& layer, const LinearBackward& pass) {
  const int64_t rows = layer.rows, in = layer.input_size, out = layer.output_size;
  Buffer buffer;
  const float* upstream = pass.upstream;
  if (pass.rectified) {
    float* passed = buffer.reserve(rows * out);
    std::transform(upstream, upstream + rows * out, pass.rectified, passed,
                   [](float gradient, float result) { return result <= 0 ? 0 : gradient; });
    upstream = passed;
  }
  const float one = 1.0f;
  multiply_blocks(cpu, {rows, in, out, {upstream, out, 1}, {layer.weight, in}, {pass.inputs, in}});
  multiply_blocks(cpu, {out, in, rows, {upstream, 1, out}, {layer.inputs, in}, {pass.weight, in}});
  multiply_blocks(cpu, {1, out, rows, {&one, 0, 0}, {upstream, out}, {pass.bias, out}});
}

}  // namespace ootd
