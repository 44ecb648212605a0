// Indices are checked on the GPU, and the verdict stays there. Every later kernel reads it first.
#pragma once

#include "complex/faults.h"
#include "cuda/block.cuh"

namespace ootd {
namespace {

constexpr int kFlatThreads = 256;

using Count = unsigned long long;  // the 64-bit type of CUDA's atomics

// Starts as zeros.
struct Status {
  int offsets, previous, added, edges;  // a Fault for each
  Count largest_graph;
  Count decoded_edges;

  OOTD_EVERYWHERE bool failed() const { return offsets || previous || added || edges; }
};

__device__ int64_t flat_index() { return int64_t{blockIdx.x} * kFlatThreads + threadIdx.x; }

// A thread for each index of the longest array.
__global__ void find_faults(Graphs graphs, Edges edges, int64_t side, Status* status) {
  const auto report = [](int* verdict, Fault fault) {
    if (fault != Fault::kNone) atomicMax(verdict, static_cast<int>(fault));
    return fault != Fault::kNone;
  };
  const int64_t i = flat_index();
  const auto fault_of = [&](const Edges& list) {
    return edge_fault(graphs, list, i, [&](int64_t row) { return graphs.graph_of(row); });
  };
  if (i < graphs.previous.count) report(&status->previous, fault_of(graphs.previous));
  if (i < graphs.added.count) report(&status->added, fault_of(graphs.added));
  if (i < edges.count) report(&status->edges, fault_of(edges));
  if (i > graphs.count || report(&status->offsets, offset_fault(graphs, i, side))) return;
  if (i < graphs.count) atomicMax(&status->largest_graph, static_cast<Count>(graphs.size(i)));
}

// Fills two arrays with zeros, or with NaN after a fault. A thread for each index of the longer.
__global__ void clear(float* first, int64_t first_count, float* second, int64_t second_count,
                      const Status* status) {
  const float value = status->failed() ? NAN : 0.0f;
  const int64_t i = flat_index();
  if (i < first_count) first[i] = value;
  if (i < second_count) second[i] = value;
}

}  // namespace
}  // namespace ootd
