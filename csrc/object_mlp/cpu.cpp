// Rows are grouped by slot, so that each slot's weights are read once for many rows.
#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "cpu/parallel.h"
#include "cpu/primitives.h"
#include "object_mlp/object_mlp.h"

namespace ootd {
namespace {

// A crowded slot is cut into runs, which fit the cache and keep every thread busy.
constexpr int64_t kLongestRun = 120;

// Rows that share a slot.
struct Run {
  int64_t slot;
  const int64_t* rows;
  int64_t count;
  int64_t spare;  // which spare copy takes its weight gradients; -1 for a slot's first run
};

struct Groups {
  std::vector<int64_t> order;
  std::vector<Run> runs;  // at least one for each slot, though it may be empty
  int64_t spares = 0;

  explicit Groups(const ObjectMlp& mlp) : order(mlp.rows) {
    std::vector<int64_t> starts(mlp.slot_count + 1);
    for (int64_t row = 0; row < mlp.rows; ++row) {
      const int64_t slot = mlp.slots[row];
      if (slot < 0 || slot >= mlp.slot_count) {
        throw std::out_of_range("slots[" + std::to_string(row) + "] is " + std::to_string(slot) +
                                ", but there are " + std::to_string(mlp.slot_count) + " slots");
      }
      ++starts[slot + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int64_t slot = 0; slot < mlp.slot_count; ++slot) {
      int64_t start = starts[slot];
      do {
        const int64_t count = std::min(kLongestRun, starts[slot + 1] - start);
        runs.push_back({slot, order.data() + start, count, start == starts[slot] ? -1 : spares++});
        start += count;
      } while (start < starts[slot + 1]);
    }
    for (int64_t row = 0; row < mlp.rows; ++row) order[starts[mlp.slots[row]]++] = row;
  }
};

struct Workspace {
  Buffer inputs, hidden, outputs, hidden_gradients, transposed;
};

float* gather(const Run& run, const float* source, int64_t width, Buffer& buffer) {
  float* packed = buffer.reserve(run.count * width);
  for (int64_t i = 0; i < run.count; ++i) {
    std::copy_n(source + run.rows[i] * width, width, packed + i * width);
  }
  return packed;
}

void scatter(const Run& run, const float* packed, int64_t width, float* target) {
  for (int64_t i = 0; i < run.count; ++i) {
    std::copy_n(packed + i * width, width, target + run.rows[i] * width);
  }
}

double operations(const ObjectMlp& mlp) {
  return 1.0 * mlp.rows * mlp.hidden_size * (mlp.input_size + 2 * mlp.state_size);
}

// One linear layer of one slot, applied to packed rows.
struct Layer {
  const Primitives& primitives;
  int64_t rows, in, out;
  const float* weight;  // [in, out]

  void forward(const float* inputs, const float* bias, bool rectify, float* outputs, int64_t columns) const {
    primitives.multiply(
        {rows, columns, in, {inputs, in, 1}, {weight, out}, {outputs, columns}, {bias, 0}, rectify});
  }

  void parameter_gradients(const float* inputs, const float* upstream, float* weight_gradient,
                           float* bias_gradient) const {
    const float one = 1.0f;
    primitives.multiply({in, out, rows, {inputs, 1, in}, {upstream, out}, {weight_gradient, out}});
    primitives.multiply({1, out, rows, {&one, 0, 0}, {upstream, out}, {bias_gradient, out}});
  }

  void input_gradients(const float* upstream, float* gradients, Buffer& buffer) const {
    float* transposed = buffer.reserve(in * out);
    primitives.transpose({weight, out}, in, out, {transposed, in});
    primitives.multiply({rows, in, out, {upstream, out, 1}, {transposed, in}, {gradients, in}});
  }
};

std::array<Layer, 2> layers(const Cpu& cpu, const ObjectMlp& mlp, const Run& run) {
  const int64_t in = mlp.input_size, hidden = mlp.hidden_size, out = 2 * mlp.state_size;
  return {{{cpu.primitives, run.count, in, hidden, mlp.hidden_weight + run.slot * in * hidden},
           {cpu.primitives, run.count, hidden, out, mlp.output_weight + run.slot * hidden * out}}};
}

void forward_run(const Cpu& cpu, const ObjectMlp& mlp, const MlpForward& forward, const Run& run,
                 Workspace& workspace) {
  const auto [first, second] = layers(cpu, mlp, run);
  float* hidden = workspace.hidden.reserve(run.count * first.out);
  float* outputs = workspace.outputs.reserve(run.count * second.out);
  first.forward(gather(run, mlp.inputs, first.in, workspace.inputs),
                forward.hidden_bias + run.slot * first.out, true, hidden, first.out);
  const int64_t size = mlp.state_size;
  const float* bias = forward.output_bias + run.slot * second.out;
  if (!forward.scale) {
    second.forward(hidden, bias, false, outputs, size);
    return scatter(run, outputs, size, forward.mean);
  }
  scatter(run, hidden, first.out, forward.hidden);
  second.forward(hidden, bias, false, outputs, second.out);
  const float min_scale = forward.min_scale;
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t at = run.rows[i] * size;
    const float* mean = outputs + i * 2 * size;
    float *scale = forward.scale + at, *sample = forward.sample + at;
    std::copy_n(mean, size, forward.mean + at);
    std::copy_n(mean + size, size, forward.slope + at);
    cpu.primitives.softplus(forward.slope + at, size, scale);
    for (int64_t e = 0; e < size; ++e) scale[e] += min_scale;
    if (mlp.noise) {
      for (int64_t e = 0; e < size; ++e) sample[e] = mean[e] + scale[e] * mlp.noise[at + e];
    } else {
      std::copy_n(mean, size, sample);
    }
  }
}

// The gradient of the second layer's outputs, [rows of the run, 2 * state].
float* output_gradients(const ObjectMlp& mlp, const MlpBackward& backward, const Run& run,
                        Buffer& buffer) {
  const int64_t size = mlp.state_size;
  float* gradients = buffer.reserve(run.count * 2 * size);
  std::fill_n(gradients, run.count * 2 * size, 0.0f);
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t at = run.rows[i] * size;
    float *mean = gradients + i * 2 * size, *scale = mean + size;
    if (backward.mean) std::copy_n(backward.mean + at, size, mean);
    if (backward.scale) std::copy_n(backward.scale + at, size, scale);
    if (backward.sample) {
      for (int64_t e = 0; e < size; ++e) mean[e] += backward.sample[at + e];
    }
    if (backward.sample && mlp.noise) {
      for (int64_t e = 0; e < size; ++e) scale[e] += backward.sample[at + e] * mlp.noise[at + e];
    }
    for (int64_t e = 0; e < size; ++e) scale[e] *= backward.slope[at + e];
  }
  return gradients;
}

// The gradient of one weight or bias. Each later run of a slot writes to a spare copy, and the
// copies are added in order, so the sum is the same for any number of threads.
class ParameterGradient {
 public:
  ParameterGradient(float* result, int64_t size, const Groups& groups)
      : result_(result), size_(size), spares_(groups.spares * size) {}

  float* of(const Run& run) {
    return run.spare < 0 ? result_ + run.slot * size_ : spares_.data() + run.spare * size_;
  }

  void add_spare(const Run& run) {
    float* total = result_ + run.slot * size_;
    std::transform(total, total + size_, of(run), total, std::plus<float>());
  }

 private:
  float* result_;
  int64_t size_;
  std::vector<float> spares_;
};

}  // namespace

void object_mlp_forward(const Cpu& cpu, const ObjectMlp& mlp, const MlpForward& forward) {
  const Groups groups(mlp);
  run_tasks<Workspace>(cpu, groups.runs.size(), operations(mlp), [&](int64_t i, Workspace& own) {
    if (groups.runs[i].count > 0) forward_run(cpu, mlp, forward, groups.runs[i], own);
  });
}

void object_mlp_backward(const Cpu& cpu, const ObjectMlp& mlp, const MlpBackward& backward) {
  const Groups groups(mlp);
  const int64_t in = mlp.input_size, width = mlp.hidden_size, out = 2 * mlp.state_size;
  ParameterGradient hidden_weight(backward.hidden_weight, in * width, groups);
  ParameterGradient hidden_bias(backward.hidden_bias, width, groups);
  ParameterGradient output_weight(backward.output_weight, width * out, groups);
  ParameterGradient output_bias(backward.output_bias, out, groups);

  const auto backward_run = [&](int64_t index, Workspace& workspace) {
    const Run& run = groups.runs[index];
    const auto [first, second] = layers(cpu, mlp, run);
    float* inputs = gather(run, mlp.inputs, in, workspace.inputs);
    const float* hidden = gather(run, backward.hidden, width, workspace.hidden);
    const float* upstream = output_gradients(mlp, backward, run, workspace.outputs);
    float* middle = workspace.hidden_gradients.reserve(run.count * width);

    second.parameter_gradients(hidden, upstream, output_weight.of(run), output_bias.of(run));
    if (run.count > 0) second.input_gradients(upstream, middle, workspace.transposed);
    for (int64_t i = 0; i < run.count * width; ++i) middle[i] = hidden[i] <= 0 ? 0 : middle[i];
    first.parameter_gradients(inputs, middle, hidden_weight.of(run), hidden_bias.of(run));
    if (run.count > 0) first.input_gradients(middle, inputs, workspace.transposed);
    scatter(run, inputs, in, backward.inputs);
  };
  run_tasks<Workspace>(cpu, groups.runs.size(), 2 * operations(mlp), backward_run);

  for (const Run& run : groups.runs) {
    if (run.spare < 0) continue;
    for (auto* gradient : {&hidden_weight, &hidden_bias, &output_weight, &output_bias}) {
      gradient->add_spare(run);
    }
  }
}

}  // namespace ootd
