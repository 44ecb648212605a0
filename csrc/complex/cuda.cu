#include <algorithm>

#include "complex/dense.cuh"
#include "complex/resampled.cuh"
#include "cuda/launch.cuh"

namespace ootd {
namespace {

Status* queue_checks(const Gpu& gpu, const Graphs& graphs, const Edges& edges = {},
                     int64_t side = kAnySide) {
  Status* status = zeroed_scratch<Status>(gpu, 1);
  const int64_t longest =
      std::max({graphs.count + 1, graphs.previous.count, graphs.added.count, edges.count});
  launch(gpu, find_faults, divide_up(longest, kFlatThreads), kFlatThreads, graphs, edges, side,
         status);
  return status;
}

Status wait_for(const Gpu& gpu, const Graphs& graphs, const Status* queued) {
  const Status status = read_back(gpu, queued);
  if (status.offsets) throw_fault(static_cast<Fault>(status.offsets), "offsets", graphs);
  if (status.previous) throw_fault(static_cast<Fault>(status.previous), "previous", graphs);
  if (status.added) throw_fault(static_cast<Fault>(status.added), "added", graphs);
  return status;
}

void clear_gradients(const Gpu& gpu, const Graphs& graphs, const GraphGradients& gradients,
                     const Status* status) {
  const int64_t states = graphs.rows * graphs.width;
  const int64_t parameters = graphs.count * graphs.relation_count * graphs.parameter_width();
  launch(gpu, clear, divide_up(std::max(states, parameters), kFlatThreads), kFlatThreads,
         gradients.states, states, gradients.parameters, parameters, status);
  launch(gpu, clear, divide_up(graphs.added.count, kFlatThreads), kFlatThreads,
         gradients.added_logits, graphs.added.count, nullptr, 0, status);
}

// A thread for each index of the longest result.
__global__ void weigh(Weighing weighing) {
  const int64_t i = flat_index();
  if (i < weighing.rows * weighing.width) {
    const int64_t graph = segment_of(weighing.offsets, weighing.count, i / weighing.width);
    weighing.state_gradients[i] =
        weighing.count ? weighing.states[i] * weighing.upstream[graph] : NAN;
  }
  if (i < weighing.added.count) {
    const int64_t graph =
        segment_of(weighing.offsets, weighing.count, weighing.added.data[i].subject);
    weighing.added_gradients[i] =
        weighing.count ? weighing.added_logits[i] * weighing.upstream[graph] : NAN;
  }
  if (i >= weighing.parameter_count) return;
  float sum = 0;
  for (int64_t graph = 0; graph < weighing.count; ++graph) {
    sum += weighing.upstream[graph] * weighing.parameters[graph * weighing.parameter_count + i];
  }
  weighing.parameter_sums[i] = sum;
}

int64_t strip_count(const Graphs& graphs) {
  return bands_before(graphs.rows, graphs.count) * graphs.relation_count;
}

}  // namespace

int64_t largest_graph(const Gpu& gpu, const Graphs& graphs) {
  return wait_for(gpu, graphs, queue_checks(gpu, graphs)).largest_graph;
}

void complex_scores(const Gpu& gpu, const Graphs& graphs, Dense<float> scores) {
  const Status* status = queue_checks(gpu, graphs, {}, scores.side);
  const int64_t count = graphs.count * graphs.relation_count * scores.side * scores.side;
  launch(gpu, clear, divide_up(count, kFlatThreads), kFlatThreads, scores.data, count, nullptr, 0,
         status);
  launch(gpu, score_strips, strip_count(graphs), kTileThreads, graphs, scores, status);
}

void complex_scores_backward(const Gpu& gpu, const Graphs& graphs, Dense<const float> upstream,
                             const GraphGradients& gradients) {
  const Status* status = queue_checks(gpu, graphs, {}, upstream.side);
  clear_gradients(gpu, graphs, gradients, status);
  launch(gpu, backpropagate_strips, strip_count(graphs), kTileThreads, graphs, upstream, gradients,
         status);
}

void complex_exact_loss(const Gpu& gpu, const Graphs& graphs, const Loss& loss) {
  const Status* status = queue_checks(gpu, graphs, loss.edges);
  if (loss.differentiate) clear_gradients(gpu, graphs, loss.gradients, status);
  float* shares = gpu.scratch<float>(strip_count(graphs));
  launch(gpu, cost_strips, strip_count(graphs), kTileThreads, graphs, loss, shares, status);
  launch(gpu, add_shares, graphs.count, kWarp, graphs, shares, loss.values, status);
}

void complex_resampled_loss(const Gpu& gpu, const Graphs& graphs, const Loss& loss,
                            const Resampling& resampling) {
  const Status* status = queue_checks(gpu, graphs, loss.edges);
  if (loss.differentiate) clear_gradients(gpu, graphs, loss.gradients, status);
  launch(gpu, cost_samples, graphs.count, kResampleThreads, graphs, loss, resampling, status);
}

void complex_weigh(const Gpu& gpu, const Weighing& weighing) {
  const int64_t longest =
      std::max({weighing.rows * weighing.width, weighing.parameter_count, weighing.added.count});
  launch(gpu, weigh, divide_up(longest, kFlatThreads), kFlatThreads, weighing);
}

void complex_decode(const Gpu& gpu, const Graphs& graphs, float threshold,
                    const AllocateEdges& allocate) {
  Status* status = queue_checks(gpu, graphs);
  Decoding decoding{threshold, gpu.scratch<int>(graphs.rows * graphs.relation_count),
                    zeroed_scratch<Count>(gpu, graphs.rows), nullptr};
  launch(gpu, decode_strips, strip_count(graphs), kTileThreads, graphs, decoding, status);
  launch(gpu, find_starts, 1, kFlatThreads, decoding.starts, graphs.rows, status);
  const int64_t count = wait_for(gpu, graphs, status).decoded_edges;
  decoding.edges = allocate(count);
  if (count == 0) return;
  launch(gpu, decode_strips, strip_count(graphs), kTileThreads, graphs, decoding, status);
}

}  // namespace ootd
