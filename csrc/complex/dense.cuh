// The kernels that visit every entry. A block takes one relation and a band of one graph's
// subjects, and meets the objects a tile at a time. Logits live only in registers.
#pragma once

#include "complex/status.cuh"
#include "cuda/tile.cuh"

namespace ootd {
namespace {

// A tile's rows are subjects, and its columns are the objects from `start`, counted in the graph.
class Strip {
 public:
  int64_t graph, relation;
  int64_t first, size;  // the graph's rows
  int64_t subject;      // the band's first row
  int subjects;         // not positive for a spare block

  // Every thread of the block must take part.
  __device__ explicit Strip(const Graphs& graphs) : graphs_(graphs) {
    const Band band = find_band(graphs.offsets, graphs.count, blockIdx.x / graphs.relation_count);
    graph = band.group;
    relation = blockIdx.x % graphs.relation_count;
    first = graphs.offsets[graph];
    size = graphs.size(graph);
    subject = band.first;
    subjects = band.count;
    previous_ = within(graphs.remembered());
    if (graphs.added.count > 0) find_added_rows();
  }

  __device__ Edges within(const Edges& edges) const { return edges.leaving(subject, subjects); }
  __device__ int objects(int64_t start) const { return tile_extent(start, size); }

  // Bit `cell` tells whether that element of this thread's is one of the edges.
  __device__ unsigned marks(const Edges& edges, int64_t start) const {
    __shared__ unsigned words[kTileThreads];
    if (edges.count == 0) return 0;
    words[threadIdx.x] = 0;
    __syncthreads();
    for (int64_t k = threadIdx.x; k < edges.count; k += kTileThreads) {
      const Edge edge = edges.data[k];
      const int64_t row = edge.subject - subject, column = edge.object - first - start;
      if (edge.relation != relation || column < 0 || column >= kTile) continue;
      atomicOr(&words[row / kOwnRows * kWarp + column], 1u << (row % kOwnRows));
    }
    __syncthreads();
    return words[threadIdx.x];
  }

  __device__ unsigned remembered(int64_t start) const { return marks(previous_, start); }

  __device__ Tile logits(int64_t start, unsigned remembered) const {
    Tile tile = multiply<Adjacent::kColumns, Adjacent::kRows>(
        staging(), subjects, objects(start), graphs_.width,
        [&](int i, int64_t k) { return query(i, k); },
        [&](int64_t k, int j) { return state(first + start + j)[k]; });
    const float bias = graphs_.bias[relation], bonus = graphs_.bonus ? graphs_.bonus[relation] : 0;
    for_each_element(subjects, objects(start), [&](int cell, int) {
      tile.values[cell] += bias;
      if (remembered >> cell & 1) tile.values[cell] += bonus;
    });
    for_each_added(start,
                   [&](int cell, int64_t k) { tile.values[cell] += graphs_.added_logits[k]; });
    return tile;
  }

  template <typename T>
  __device__ T& element(Dense<T> dense, int row, int64_t start) const {
    const int64_t matrix = graph * graphs_.relation_count + relation;
    return dense.data[(matrix * dense.side + subject - first + row) * dense.side + start + lane()];
  }

  // Adds what follows from `upstream`, the gradients of a tile of logits.
  __device__ void backpropagate(const Tile& upstream, int64_t start, unsigned remembered,
                                const GraphGradients& gradients) const {
    __shared__ float slopes[kTile][kTile + 1];
    const int64_t width = graphs_.width, half = width / 2;
    const int count = objects(start);
    float* parameters = gradients.parameters +
                        (graph * graphs_.relation_count + relation) * graphs_.parameter_width();
    for_each_added(start,
                   [&](int cell, int64_t k) { gradients.added_logits[k] = upstream.values[cell]; });
    float bias = 0, bonus = 0;
    for_each_element(subjects, count, [&](int cell, int i) {
      slopes[i][lane()] = upstream.values[cell];
      bias += upstream.values[cell];
      if (remembered >> cell & 1) bonus += upstream.values[cell];
    });
    bias = warp_sum(bias);
    bonus = warp_sum(bonus);
    if (lane() < 2) atomicAdd(parameters + width + lane(), lane() == 0 ? bias : bonus);

    for (int64_t left = 0; left < width; left += kTile) {
      const int columns = tile_extent(left, width);
      const Tile sums = multiply<Adjacent::kColumns, Adjacent::kColumns>(
          staging(), count, columns, subjects, [&](int j, int64_t i) { return slopes[i][j]; },
          [&](int64_t i, int k) { return query(i, left + k); });
      for_each_element(count, columns, [&](int cell, int j) {
        atomicAdd(gradients.states + (first + start + j) * width + left + lane(),
                  sums.values[cell]);
      });
    }

    for (int64_t left = 0; left < half; left += kTile) {
      const int columns = tile_extent(left, half);
      const auto query_gradients = [&](int64_t from) {
        return multiply<Adjacent::kColumns, Adjacent::kColumns>(
            staging(), subjects, columns, count, [&](int i, int64_t j) { return slopes[i][j]; },
            [&](int64_t j, int k) { return state(first + start + j)[from + k]; });
      };
      const Tile real = query_gradients(left), imaginary = query_gradients(half + left);
      const int64_t e = left + lane();
      float weight_real = 0, weight_imaginary = 0;
      for_each_element(subjects, columns, [&](int cell, int i) {
        const float a = real.values[cell], b = imaginary.values[cell];
        const float *w = weights() + e, *z = state(subject + i) + e;
        float* target = gradients.states + (subject + i) * width + e;
        atomicAdd(target, a * w[0] + b * w[half]);
        atomicAdd(target + half, b * w[0] - a * w[half]);
        weight_real += a * z[0] + b * z[half];
        weight_imaginary += b * z[0] - a * z[half];
      });
      if (lane() >= columns) continue;
      atomicAdd(parameters + e, weight_real);
      atomicAdd(parameters + half + e, weight_imaginary);
    }
  }

 private:
  static __device__ Staging& staging() {
    __shared__ Staging memory;
    return memory;
  }
  __device__ const float* state(int64_t row) const { return graphs_.states + row * graphs_.width; }
  __device__ const float* weights() const { return graphs_.relations + relation * graphs_.width; }

  // [subjects]: each one's added entries of this relation. They can be a large share of all
  // entries, so an element searches its own row, where `marks` would read the band's entries of
  // every relation.
  static __device__ Edges* added_rows() {
    __shared__ Edges memory[kTile];
    return memory;
  }

  __device__ void find_added_rows() const {
    if (warp() == 0 && lane() < subjects) {
      const int64_t row = subject + lane();
      added_rows()[lane()] = graphs_.added.between({row, relation, 0}, {row, relation + 1, 0});
    }
    __syncthreads();
  }

  // Calls visit(cell, k) for each of this thread's elements that is added[k].
  template <typename Visit>
  __device__ void for_each_added(int64_t start, Visit visit) const {
    if (graphs_.added.count == 0) return;
    const int64_t object = first + start + lane();
    for_each_element(subjects, objects(start), [&](int cell, int i) {
      const Edge* found = added_rows()[i].find({subject + i, relation, object});
      if (found) visit(cell, graphs_.added.index_of(found));
    });
  }

  // Column k of w_r * z_i.
  __device__ float query(int64_t i, int64_t k) const {
    const int64_t half = graphs_.width / 2, e = k < half ? k : k - half;
    const float *w = weights() + e, *z = state(subject + i) + e;
    return k < half ? w[0] * z[0] - w[half] * z[half] : w[0] * z[half] + w[half] * z[0];
  }

  const Graphs& graphs_;
  Edges previous_;
};

// Calls visit(start) for each tile of objects.
template <typename Visit>
__device__ void for_each_tile(const Strip& strip, Visit visit) {
  if (strip.subjects <= 0) return;
  for (int64_t start = 0; start < strip.size; start += kTile) visit(start);
}

__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    score_strips(Graphs graphs, Dense<float> scores, const Status* status) {
  if (status->failed()) return;
  const Strip strip(graphs);
  for_each_tile(strip, [&](int64_t start) {
    const Tile logits = strip.logits(start, strip.remembered(start));
    for_each_element(strip.subjects, strip.objects(start), [&](int cell, int i) {
      strip.element(scores, i, start) = logits.values[cell];
    });
  });
}

__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    backpropagate_strips(Graphs graphs, Dense<const float> upstream, GraphGradients gradients,
                         const Status* status) {
  if (status->failed()) return;
  const Strip strip(graphs);
  for_each_tile(strip, [&](int64_t start) {
    Tile slopes{};
    for_each_element(strip.subjects, strip.objects(start), [&](int cell, int i) {
      slopes.values[cell] = strip.element(upstream, i, start);
    });
    strip.backpropagate(slopes, start, strip.remembered(start), gradients);
  });
}

// Leaves each block's share of the loss in `shares`.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    cost_strips(Graphs graphs, Loss loss, float* shares, const Status* status) {
  if (status->failed()) return;
  const Strip strip(graphs);
  const Edges edges = strip.within(loss.edges);
  float total = 0;
  for_each_tile(strip, [&](int64_t start) {
    const unsigned remembered = strip.remembered(start), positive = strip.marks(edges, start);
    Tile tile = strip.logits(start, remembered);
    for_each_element(strip.subjects, strip.objects(start), [&](int cell, int) {
      const float sign = positive >> cell & 1 ? -1.0f : 1.0f;
      const Softplus cost = softplus(sign * tile.values[cell]);
      total += cost.value;
      tile.values[cell] = sign * cost.slope;
    });
    if (loss.differentiate) strip.backpropagate(tile, start, remembered, loss.gradients);
  });
  total = block_sum(total);
  if (threadIdx.x == 0) shares[blockIdx.x] = total;
}

// A warp for each graph. Atomics would make the loss differ from run to run.
__global__ void add_shares(Graphs graphs, const float* shares, float* losses,
                           const Status* status) {
  const int64_t graph = blockIdx.x;
  float total = NAN;
  if (!status->failed()) {
    const float* of_graph =
        shares + bands_before(graphs.offsets[graph], graph) * graphs.relation_count;
    const int64_t count = divide_up(graphs.size(graph), kTile) * graphs.relation_count;
    total = 0;
    for (int64_t i = lane(); i < count; i += kWarp) total += of_graph[i];
  }
  total = warp_sum(total);
  if (lane() == 0) losses[graph] = total;
}

struct Decoding {
  float threshold;
  int* counts;    // [rows, relations]
  Count* starts;  // [rows]: at first each row's edges, then how many come before it
  Edge* edges;    // null while counting
};

// Runs twice, to count and then to write. Being one kernel, it finds the same entries both times.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    decode_strips(Graphs graphs, Decoding decoding, const Status* status) {
  if (status->failed()) return;
  const Strip strip(graphs);
  // Lane `cell` keeps the place in the result for the warp's row `cell`.
  const bool keeps = lane() < kOwnRows && tile_row(lane()) < strip.subjects;
  const int64_t kept_row = strip.subject + tile_row(lane());
  Count next = 0;
  if (keeps && decoding.edges) {
    next = decoding.starts[kept_row];
    const int* counts = decoding.counts + kept_row * graphs.relation_count;
    for (int64_t r = 0; r < strip.relation; ++r) next += counts[r];
  }
  for_each_tile(strip, [&](int64_t start) {
    const Tile logits = strip.logits(start, strip.remembered(start));
#pragma unroll
    for (int cell = 0; cell < kOwnRows; ++cell) {
      const bool hit = tile_row(cell) < strip.subjects && lane() < strip.objects(start) &&
                       logits.values[cell] > decoding.threshold;
      const unsigned hits = __ballot_sync(kAllLanes, hit);
      if (hits == 0) continue;
      const Count at = __shfl_sync(kAllLanes, next, cell) + count_below(hits);
      if (hit && decoding.edges) {
        decoding.edges[at] = {strip.subject + tile_row(cell), strip.relation,
                              strip.first + start + lane()};
      }
      if (lane() == cell) next += __popc(hits);
    }
  });
  if (!keeps || decoding.edges) return;
  decoding.counts[kept_row * graphs.relation_count + strip.relation] = next;
  if (next > 0) atomicAdd(decoding.starts + kept_row, next);
}

// One block.
__global__ void find_starts(Count* starts, int64_t rows, Status* status) {
  Count total = 0;
  for (int64_t first = 0; first < rows; first += kFlatThreads) {
    const int64_t row = first + threadIdx.x;
    const Prefix<Count> edges = block_prefix<Count>(row < rows ? starts[row] : 0);
    if (row < rows) starts[row] = total + edges.before;
    total += edges.total;
  }
  if (threadIdx.x == 0) status->decoded_edges = total;
}

}  // namespace
}  // namespace ootd
