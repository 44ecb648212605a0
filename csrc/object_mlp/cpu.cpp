// Rows are grouped by slot, so that each slot's weights are read once for many rows.
#include <algorithm>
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
constexpr int64_t kLongestRun = 128;

// Rows that share a slot.
struct Run {
  int64_t slot;
  const int64_t* rows;
  int64_t start, count;  // among all the rows, once they are grouped
  int64_t spare;         // which spare copy takes its weight gradients; -1 for a slot's first run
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
        const int64_t spare = start == starts[slot] ? -1 : spares++;
        runs.push_back({slot, order.data() + start, start, count, spare});
        start += count;
      } while (start < starts[slot + 1]);
    }
    for (int64_t row = 0; row < mlp.rows; ++row) order[starts[mlp.slots[row]]++] = row;
  }
};

struct Workspace {
  Buffer inputs, hidden, outputs, hidden_gradients, transposed, by_unit;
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

// The two layers of one slot, applied to packed rows. About half of the hidden values are 0, and so
// are their gradients, so a product with either as its left operand skips those.
class Layers {
 public:
  Layers(const Cpu& cpu, const ObjectMlp& mlp, const Run& run)
      : primitives_(cpu.primitives),
        rows_(run.count),
        in_(mlp.input_size),
        width_(mlp.hidden_size),
        out_(2 * mlp.state_size),
        first_(mlp.hidden_weight + run.slot * in_ * width_),
        second_(mlp.output_weight + run.slot * width_ * out_) {}

  void first(const float* inputs, const float* bias, float* hidden) const {
    primitives_.multiply({rows_,
                          width_,
                          in_,
                          {inputs, in_, 1},
                          {first_, width_},
                          {hidden, width_},
                          {bias, 0},
                          true});
  }

  // Only the first `columns` of the outputs.
  void second(const float* hidden, const float* bias, float* outputs, int64_t columns) const {
    sparse(columns)({rows_,
                     columns,
                     width_,
                     {hidden, width_, 1},
                     {second_, out_},
                     {outputs, columns},
                     {bias, 0}});
  }

  void second_backward(const float* hidden, const float* upstream, float* weight, float* bias,
                       float* middle, Workspace& workspace) const {
    column_sums(upstream, out_, bias);
    Strided by_unit{hidden, 1, width_};
    if (skips(out_)) by_unit = {turned(hidden, rows_, width_, workspace.by_unit), rows_, 1};
    sparse(out_)({width_, out_, rows_, by_unit, {upstream, out_}, {weight, out_}});
    if (rows_ == 0) return;
    const float* back = turned(second_, width_, out_, workspace.transposed);
    primitives_.multiply(
        {rows_, width_, out_, {upstream, out_, 1}, {back, width_}, {middle, width_}});
    primitives_.pass_rectified(hidden, rows_ * width_, middle);
  }

  // The `inputs` are replaced by their gradients.
  void first_backward(float* inputs, const float* middle, float* weight, float* bias,
                      Workspace& workspace) const {
    column_sums(middle, width_, bias);
    if (skips(in_)) {
      const float* by_unit = turned(middle, rows_, width_, workspace.by_unit);
      float* of_units = workspace.transposed.reserve(width_ * in_);
      sparse(in_)({width_, in_, rows_, {by_unit, rows_, 1}, {inputs, in_}, {of_units, in_}});
      primitives_.transpose({of_units, in_}, width_, in_, {weight, width_});
    } else {
      primitives_.multiply(
          {in_, width_, rows_, {inputs, 1, in_}, {middle, width_}, {weight, width_}});
    }
    if (rows_ == 0) return;
    const float* back = turned(first_, in_, width_, workspace.transposed);
    sparse(in_)({rows_, in_, width_, {middle, width_, 1}, {back, in_}, {inputs, in_}});
  }

 private:
  // One row's sums must be enough to keep the processor busy, or whole tiles are quicker.
  bool skips(int64_t columns) const { return columns >= 6 * primitives_.lanes; }
  auto sparse(int64_t columns) const -> decltype(Primitives::multiply) {
    return skips(columns) ? primitives_.multiply_sparse : primitives_.multiply;
  }

  void column_sums(const float* values, int64_t width, float* sums) const {
    const float one = 1.0f;
    primitives_.multiply({1, width, rows_, {&one, 0, 0}, {values, width}, {sums, width}});
  }

  const float* turned(const float* values, int64_t rows, int64_t columns, Buffer& buffer) const {
    float* result = buffer.reserve(rows * columns);
    primitives_.transpose({values, columns}, rows, columns, {result, rows});
    return result;
  }

  const Primitives& primitives_;
  const int64_t rows_, in_, width_, out_;
  const float *first_, *second_;  // [in, width] and [width, out]
};

void forward_run(const Cpu& cpu, const ObjectMlp& mlp, const MlpForward& forward, const Run& run,
                 Workspace& workspace) {
  const Layers layers(cpu, mlp, run);
  const int64_t width = mlp.hidden_size, size = mlp.state_size;
  float* hidden = forward.scale ? forward.hidden + run.start * width
                                : workspace.hidden.reserve(run.count * width);
  float* outputs = workspace.outputs.reserve(run.count * 2 * size);
  layers.first(gather(cpu, run, mlp.inputs, mlp.input_size, workspace.inputs),
               forward.hidden_bias + run.slot * width, hidden);
  const float* bias = forward.output_bias + run.slot * 2 * size;
  if (!forward.scale) {
    layers.second(hidden, bias, outputs, size);
    return scatter(cpu, run, outputs, size, forward.mean);
  }
  layers.second(hidden, bias, outputs, 2 * size);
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
    const Layers layers(cpu, mlp, run);
    float* inputs = gather(cpu, run, mlp.inputs, in, workspace.inputs);
    const float* hidden = backward.hidden + run.start * width;
    float* upstream = workspace.outputs.reserve(run.count * out);
    cpu.primitives.start_states_backward(mlp, backward, run.rows, run.count, upstream);
    float* middle = workspace.hidden_gradients.reserve(run.count * width);

    layers.second_backward(hidden, upstream, output_weight.of(run), output_bias.of(run), middle,
                           workspace);
    layers.first_backward(inputs, middle, hidden_weight.of(run), hidden_bias.of(run), workspace);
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
