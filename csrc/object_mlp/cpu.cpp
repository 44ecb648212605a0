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

float* gather(const Cpu& cpu, const Run& run, const float* source, int64_t width, Buffer& buffer) {
  float* packed = buffer.reserve(run.count * width);
  cpu.primitives.copy_rows({run.count, width, nullptr, run.rows, 1}, source, packed);
  return packed;
}

void scatter(const Cpu& cpu, const Run& run, const float* packed, int64_t width, float* target) {
  cpu.primitives.copy_rows({run.count, width, run.rows, nullptr, 1}, packed, target);
}

double operations(const ObjectMlp& mlp) {
  return 1.0 * mlp.rows * mlp.hidden_size * (mlp.input_size + 2 * mlp.state_size);
}

// One linear layer of one slot, applied to packed rows.
struct Layer {
  const Primitives& primitives;
  int64_t rows, in, out;
  const float* weight;  // [in, out]

  void forward(const float* inputs, const float* bias, bool rectify, float* outputs,
               int64_t columns) const {
    primitives.multiply({rows,
                         columns,
                         in,
                         {inputs, in, 1},
                         {weight, out},
                         {outputs, columns},
                         {bias, 0},
                         rectify});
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
  first.forward(gather(cpu, run, mlp.inputs, first.in, workspace.inputs),
                forward.hidden_bias + run.slot * first.out, true, hidden, first.out);
  const int64_t size = mlp.state_size;
  const float* bias = forward.output_bias + run.slot * second.out;
  if (!forward.scale) {
    second.forward(hidden, bias, false, outputs, size);
    return scatter(cpu, run, outputs, size, forward.mean);
  }
  scatter(cpu, run, hidden, first.out, forward.hidden);
  second.forward(hidden, bias, false, outputs, second.out);
  cpu.primitives.finish_states(mlp, forward, run.rows, run.count, outputs);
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
  std::vector<float, CacheAligned<float>> spares_;
};

}  // namespace

void object_mlp_forward(const Cpu& cpu, const ObjectMlp& mlp, const MlpForward& forward) {
  const Groups groups(mlp);
  const auto task = [&](int64_t i, Workspace& workspace) {
    if (groups.runs[i].count > 0) forward_run(cpu, mlp, forward, groups.runs[i], workspace);
  };
  run_tasks<Workspace>(cpu, groups.runs.size(), operations(mlp), task);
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
    float* inputs = gather(cpu, run, mlp.inputs, in, workspace.inputs);
    const float* hidden = gather(cpu, run, backward.hidden, width, workspace.hidden);
    float* upstream = workspace.outputs.reserve(run.count * out);
    cpu.primitives.start_states_backward(mlp, backward, run.rows, run.count, upstream);
    float* middle = workspace.hidden_gradients.reserve(run.count * width);

    second.parameter_gradients(hidden, upstream, output_weight.of(run), output_bias.of(run));
    if (run.count > 0) second.input_gradients(upstream, middle, workspace.transposed);
    cpu.primitives.pass_rectified(hidden, run.count * width, middle);
    first.parameter_gradients(inputs, middle, hidden_weight.of(run), hidden_bias.of(run));
    if (run.count > 0) first.input_gradients(middle, inputs, workspace.transposed);
    scatter(cpu, run, inputs, in, backward.inputs);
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
