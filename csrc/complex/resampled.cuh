// A block for each graph. Each thread draws an entry, and then a whole warp scores it, so that the
// loads of its three vectors coalesce.
#pragma once

#include "complex/sampler.h"
#include "complex/status.cuh"

namespace ootd {
namespace {

constexpr int kResampleThreads = 512;

// Returns the cost of one entry, in every lane. `sign` is -1 for an edge and 1 for a non-edge.
// `added` points to the entry among the batch's added ones, or is null.
__device__ float cost_entry(const Graphs& graphs, const Loss& loss, int64_t graph,
                            const Edge& entry, bool remembered, const Edge* added, float sign,
                            float weight) {
  const int64_t width = graphs.width, half = width / 2;
  const float* subject = graphs.states + entry.subject * width;
  const float* relation = graphs.relations + entry.relation * width;
  const float* object = graphs.states + entry.object * width;
  float logit = 0;
  for (int64_t e = lane(), f = e + half; e < half; e += kWarp, f += kWarp) {
    logit += (relation[e] * subject[e] - relation[f] * subject[f]) * object[e] +
             (relation[e] * subject[f] + relation[f] * subject[e]) * object[f];
  }
  logit = warp_sum(logit) + graphs.bias[entry.relation];
  if (remembered) logit += graphs.bonus[entry.relation];
  if (added) logit += graphs.added_logits[graphs.added.index_of(added)];
  const Softplus cost = softplus(sign * logit);
  if (!loss.differentiate) return weight * cost.value;

  const float upstream = sign * weight * cost.slope;
  float* to_subject = loss.gradients.states + entry.subject * width;
  float* to_object = loss.gradients.states + entry.object * width;
  float* to_relation = loss.gradients.parameters +
                       (graph * graphs.relation_count + entry.relation) * graphs.parameter_width();
  for (int64_t e = lane(), f = e + half; e < half; e += kWarp, f += kWarp) {
    const float a = subject[e], b = subject[f], c = relation[e], d = relation[f];
    const float x = upstream * object[e], y = upstream * object[f];
    atomicAdd(to_subject + e, x * c + y * d);
    atomicAdd(to_subject + f, y * c - x * d);
    atomicAdd(to_relation + e, x * a + y * b);
    atomicAdd(to_relation + f, y * a - x * b);
    atomicAdd(to_object + e, upstream * (c * a - d * b));
    atomicAdd(to_object + f, upstream * (c * b + d * a));
  }
  if (lane() < 1 + remembered) atomicAdd(to_relation + width + lane(), upstream);  // bias, bonus
  if (added && lane() == 0) {
    atomicAdd(loss.gradients.added_logits + graphs.added.index_of(added), upstream);
  }
  return weight * cost.value;
}

__global__ void __launch_bounds__(kResampleThreads)
    cost_samples(Graphs graphs, Loss loss, Resampling resampling, const Status* status) {
  __shared__ Edge entries[kResampleThreads];
  __shared__ bool remembered[kResampleThreads];
  __shared__ const Edge* added[kResampleThreads];
  const int64_t graph = blockIdx.x;
  if (status->failed()) {
    if (threadIdx.x == 0) loss.values[graph] = NAN;
    return;
  }
  const Sampler sampler(graphs, graph, loss.edges, resampling);
  float total = 0;
  for (int64_t start = 0; start < sampler.count(); start += kResampleThreads) {
    const int64_t left = sampler.count() - start;
    if (threadIdx.x < left) {
      const Edge entry = entries[threadIdx.x] = sampler.entry(start + threadIdx.x);
      remembered[threadIdx.x] = graphs.remembered().contains(entry);
      added[threadIdx.x] = graphs.added.find(entry);
    }
    __syncthreads();
    for (int i = warp(); i < kResampleThreads && i < left; i += kResampleThreads / kWarp) {
      total += cost_entry(graphs, loss, graph, entries[i], remembered[i], added[i],
                          sampler.is_edge(start + i) ? -1.0f : 1.0f, sampler.weight(start + i));
    }
    __syncthreads();
  }
  total = block_sum(lane() == 0 ? total : 0.0f);
  if (threadIdx.x == 0) loss.values[graph] = total;
}

}  // namespace
}  // namespace ootd
