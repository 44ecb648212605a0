// The models' internal kernels, at sizes around the edges of their tiles and blocks.
#include <numeric>

#include "attention/attention.h"
#include "graph_layer/graph_layer.h"
#include "harness.h"
#include "linear/linear.h"

namespace ootd {
namespace {

using Indices = std::vector<int64_t>;

void linear_agrees_with_plain_loops(const Cpu& cpu, int64_t rows, int64_t in, int64_t out) {
  std::mt19937 random(1);
  const Array<float> inputs(eighths(rows * in, random)), weight(eighths(out * in, random));
  const Array<float> bias(eighths(out, random)), upstream(eighths(rows * out, random));
  const Array<float> result(rows * out), to_inputs(rows * in), to_weight(out * in), to_bias(out);
  const Linear layer{rows, in, out, inputs, weight};
  linear_forward(cpu, layer, bias, true, result);
  linear_backward(cpu, layer, {result, upstream, to_inputs, to_weight, to_bias});

  std::vector<double> sums(rows * out), by_input(rows * in), by_weight(out * in), by_bias(out);
  for (int64_t at = 0; at < rows * out; ++at) {
    const int64_t row = at / out * in, column = at % out * in;
    const double sum = std::inner_product(inputs.begin() + row, inputs.begin() + row + in,
                                          weight.begin() + column, double{bias[at % out]});
    if (sum <= 0) continue;
    sums[at] = sum;
    by_bias[at % out] += upstream[at];
    for (int64_t k = 0; k < in; ++k) {
      by_input[row + k] += upstream[at] * weight[column + k];
      by_weight[column + k] += upstream[at] * inputs[row + k];
    }
  }
  check_close(result, sums);
  check_close(to_inputs, by_input);
  check_close(to_weight, by_weight);
  check_close(to_bias, by_bias);
}

std::vector<double> doubles(const Array<float>& values) { return {values.begin(), values.end()}; }

// The Python tests hold this one equal to Torch.
const Cpu kPlain{*available_instruction_sets()[0], 1};

template <typename Device>
void attention_without_similarity_takes_means(const Device& device, int64_t width) {
  const Array<int64_t> object_offsets(Indices{0, 1, 20, 57}),
      token_offsets(Indices{0, 17, 18, 150});
  const int64_t samples = 3, rows = 57, length = 150;
  std::mt19937 random(2);
  const Array<int64_t> known(Indices(rows, 1));
  const Array<float> objects(eighths(rows * width, random)),
      tokens(eighths(length * width, random));
  const Array<float> similarity(std::vector<float>(3 * width)), read(rows * width),
      attended(samples * width);
  const Attention attention{samples,        rows,  length, width,         objects,
                            object_offsets, known, tokens, token_offsets, similarity};
  attention_forward(device, attention, {read, attended});

  const auto mean = [&](const Array<float>& values, const Array<int64_t>& offsets, int64_t sample,
                        int64_t e) {
    double sum = 0;
    for (int64_t i = offsets[sample]; i < offsets[sample + 1]; ++i) sum += values[i * width + e];
    return sum / (offsets[sample + 1] - offsets[sample]);
  };
  for (int64_t at = 0; at < samples * width; ++at) {
    const int64_t sample = at / width, e = at % width, last = object_offsets[sample + 1] - 1;
    CHECK_NEAR(attended[at], mean(objects, object_offsets, sample, e), 1e-5);
    CHECK_NEAR(read[last * width + e], mean(tokens, token_offsets, sample, e), 1e-5);
  }
}

template <typename Device>
void attention_agrees_with_the_plain_build(const Device& device, int64_t width) {
  const Array<int64_t> object_offsets(Indices{0, 1, 4, 39}), token_offsets(Indices{0, 70, 71, 76});
  const int64_t samples = 3, rows = 39, length = 76;
  std::mt19937 random(4);
  Indices flags(rows, 1);
  flags[1] = flags[38] = 0;
  const Array<int64_t> known(flags);
  const Array<float> objects(eighths(rows * width, random)),
      tokens(eighths(length * width, random));
  const Array<float> similarity(eighths(3 * width, random)), to_read(eighths(rows * width, random));
  const Array<float> to_attended(eighths(samples * width, random));
  const Attention attention{samples,        rows,  length, width,         objects,
                            object_offsets, known, tokens, token_offsets, similarity};
  struct Results {
    Array<float> outputs[5];
  };
  const auto run = [&](const auto& where) {
    const int64_t each = rows * width, pooled = samples * width;
    auto made = std::unique_ptr<Results>(
        new Results{{Array<float>(each), Array<float>(pooled), Array<float>(each),
                     Array<float>(length * width), Array<float>(3 * pooled)}});
    const auto& outputs = made->outputs;
    attention_forward(where, attention, {outputs[0], outputs[1]});
    attention_backward(where, attention,
                       {to_read, to_attended, outputs[2], outputs[3], outputs[4]});
    return made;
  };
  const auto ours = run(device), plain = run(kPlain);
  for (int i = 0; i < 5; ++i) check_close(ours->outputs[i], doubles(plain->outputs[i]));
}

template <typename Device>
void a_graph_layer_centres_each_row(const Device& device, int64_t rows, int64_t width) {
  const int64_t bases = 2, relations = 3, terms = (1 + bases) * width,
                scales = relations * 2 * bases * width;
  std::mt19937 random(3);
  const Array<int64_t> edges(Indices{0, 0, rows - 1, rows - 1, relations - 1, 0});
  const Array<float> nodes(eighths(rows * width, random)), weight(eighths(width * terms, random));
  const Array<float> coefficients(eighths(scales, random)), bias(eighths(terms, random));
  const Array<float> ones(std::vector<float>(width, 1)), projected(rows * terms),
      result(rows * width);
  const GraphLayer layer{rows,  width,  bases,        2,   relations, nodes,
                         edges, weight, coefficients, ones};
  graph_layer_forward(device, layer, {bias, ones, projected, result});
  for (const float* row = result; row != result.end(); row += width) {
    CHECK_NEAR(std::accumulate(row, row + width, 0.0) / width, 1.0, 1e-4);
  }
  const Array<float> upstream(eighths(rows * width, random)), scratch(rows * terms);
  const auto differentiate = [&](const auto& where) {
    std::vector<std::unique_ptr<Array<float>>> outputs;
    for (int64_t size : {rows * width, width * terms, terms, scales, width, width, rows * width}) {
      outputs.push_back(std::make_unique<Array<float>>(size));
    }
    graph_layer_forward(where, layer, {bias, ones, projected, *outputs[6]});
    graph_layer_backward(where, layer,
                         {projected, upstream, scratch, *outputs[0], *outputs[1], *outputs[2],
                          *outputs[3], *outputs[4], *outputs[5]});
    return outputs;
  };
  const auto ours = differentiate(device), plain = differentiate(kPlain);
  for (size_t i = 0; i < ours.size(); ++i) check_close(*ours[i], doubles(*plain[i]));

  edges[2] = rows;
  const auto spoilt = [&] { graph_layer_forward(device, layer, {bias, ones, projected, result}); };
  if constexpr (kIsGpu<Device>) {
    spoilt();
    CHECK(all_nan(result, width));
  } else {
    CHECK(throws(spoilt));
  }
}

}  // namespace
}  // namespace ootd

int main(int, char** arguments) {
  using namespace ootd;
  on_each_device(arguments[1], [](const auto& device) {
    if constexpr (!kIsGpu<std::decay_t<decltype(device)>>) {
      for (int64_t rows : {0, 1, 193}) {
        for (int64_t in : {1, 191, 192}) linear_agrees_with_plain_loops(device, rows, in, 83);
      }
    }
    attention_without_similarity_takes_means(device, 37);
    for (int64_t width : {1, 37, 64}) {
      attention_agrees_with_the_plain_build(device, width);
      for (int64_t rows : {1, width == 37 ? 259 : 33}) {
        a_graph_layer_centres_each_row(device, rows, width);
      }
    }
  });
  CHECK(emulation::synchronisations == 0);
}
