// Rows are sorted by slot. A block then takes a band of one slot's rows through both layers.
#pragma once

#include "cuda/tile.cuh"
#include "object_mlp/object_mlp.h"

namespace ootd {
namespace {

constexpr int kSortThreads = 512;

// A group for each slot, and a last one for rows whose slot is out of range.
struct Groups {
  int64_t count;
  int64_t* offsets;  // [count + 1]
  int64_t* order;    // [rows]
};

// A block for each group. The sort is stable, so gradients are summed in the same order every time.
__global__ void __launch_bounds__(kSortThreads) sort_rows(ObjectMlp mlp, Groups groups) {
  const int64_t group = blockIdx.x;
  const auto group_of = [&](int64_t row) {
    const int64_t slot = mlp.slots[row];
    return slot >= 0 && slot < mlp.slot_count ? slot : mlp.slot_count;
  };
  int64_t lower = 0;
  for (int64_t row = threadIdx.x; row < mlp.rows; row += kSortThreads)
    lower += group_of(row) < group;
  int64_t next = block_sum(lower);
  for (int64_t start = 0; start < mlp.rows; start += kSortThreads) {
    const int64_t row = start + threadIdx.x;
    const bool is_member = row < mlp.rows && group_of(row) == group;
    const Prefix<int> members = block_prefix<int>(is_member);
    if (is_member) groups.order[next + members.before] = row;
    next += members.total;
  }
  if (threadIdx.x > 0) return;
  groups.offsets[group + 1] = next;
  if (group == 0) groups.offsets[0] = 0;
}

// The block's band of rows, and the products on them.
struct SlotRows {
  Staging& staging;
  const int64_t* rows;
  int64_t slot;
  int count;

  // source @ weight[slot], for the tile of columns from `start`. The weight is [slots, in, out].
  __device__ Tile times(const float* source, const float* weight, int64_t in, int64_t out,
                        int64_t start, int columns) const {
    const float* of_slot = weight + slot * in * out + start;
    return multiply<Adjacent::kColumns, Adjacent::kColumns>(
        staging, count, columns, in, [&](int i, int64_t k) { return source[rows[i] * in + k]; },
        [&](int64_t k, int j) { return of_slot[k * out + j]; });
  }

  // Calls store(index into [rows, in], value) for all of source @ weight[slot]^T.
  template <typename Store>
  __device__ void times_transposed(const float* source, const float* weight, int64_t in,
                                   int64_t out, Store store) const {
    for (int64_t start = 0; start < in; start += kTile) {
      const int columns = tile_extent(start, in);
      const float* of_slot = weight + (slot * in + start) * out;
      const Tile tile = multiply<Adjacent::kColumns, Adjacent::kRows>(
          staging, count, columns, out, [&](int i, int64_t k) { return source[rows[i] * out + k]; },
          [&](int64_t k, int j) { return of_slot[j * out + k]; });
      for_each_element(count, columns, [&](int element, int i) {
        store(rows[i] * in + start + lane(), tile.values[element]);
      });
    }
  }

  // Calls visit(row, column) for `width` columns.
  template <typename Visit>
  __device__ void for_each(int64_t width, Visit visit) const {
    for (int i = warp(); i < count; i += kTileThreads / kWarp) {
      for (int64_t column = lane(); column < width; column += kWarp) visit(rows[i], column);
    }
  }

  __device__ void poison(float* target, int64_t width) const {
    for_each(width, [&](int64_t row, int64_t column) { target[row * width + column] = NAN; });
  }
};

__device__ SlotRows own_rows(const Groups& groups) {
  __shared__ Staging staging;
  __shared__ int64_t rows[kTile];
  const Band band = find_band(groups.offsets, groups.count, blockIdx.x);
  if (warp() == 0 && lane() < band.count) rows[lane()] = groups.order[band.first + lane()];
  __syncthreads();
  return {staging, rows, band.group, band.count};
}

// A block for each band.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    forward_rows(ObjectMlp mlp, MlpForward forward, Groups groups) {
  const SlotRows band = own_rows(groups);
  const int64_t width = mlp.hidden_size, size = mlp.state_size;
  if (band.count <= 0) return;
  if (band.slot == mlp.slot_count) {
    band.poison(forward.mean, size);
    band.poison(forward.scale, size);
    band.poison(forward.sample, size);
    band.poison(forward.slope, size);
    band.poison(forward.hidden, width);
    return;
  }

  for (int64_t start = 0; start < width; start += kTile) {
    const int columns = tile_extent(start, width);
    const int64_t column = start + lane();
    const Tile sums =
        band.times(mlp.inputs, mlp.hidden_weight, mlp.input_size, width, start, columns);
    for_each_element(band.count, columns, [&](int cell, int i) {
      const float value = sums.values[cell] + forward.hidden_bias[band.slot * width + column];
      forward.hidden[band.rows[i] * width + column] = value < 0 ? 0 : value;
    });
  }

  const float* bias = forward.output_bias + band.slot * 2 * size;
  for (int64_t start = 0; start < size; start += kTile) {
    const int columns = tile_extent(start, size);
    const int64_t column = start + lane();
    const Tile means =
        band.times(forward.hidden, mlp.output_weight, width, 2 * size, start, columns);
    const Tile scales =
        band.times(forward.hidden, mlp.output_weight, width, 2 * size, size + start, columns);
    for_each_element(band.count, columns, [&](int cell, int i) {
      const int64_t at = band.rows[i] * size + column;
      const Softplus raw = softplus(scales.values[cell] + bias[size + column]);
      const float mean = means.values[cell] + bias[column], scale = raw.value + forward.min_scale;
      forward.mean[at] = mean;
      forward.scale[at] = scale;
      forward.slope[at] = raw.slope;
      forward.sample[at] = mlp.noise ? mean + scale * mlp.noise[at] : mean;
    });
  }
}

// A block for each band. It leaves the gradient of each layer's outputs for backward_weights.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    backward_rows(ObjectMlp mlp, MlpBackward backward, Groups groups, float* hidden_gradients,
                  float* output_gradients) {
  const SlotRows band = own_rows(groups);
  const int64_t width = mlp.hidden_size, size = mlp.state_size;
  if (band.count <= 0) return;
  if (band.slot == mlp.slot_count) return band.poison(backward.inputs, mlp.input_size);

  band.for_each(size, [&](int64_t row, int64_t column) {
    const int64_t at = row * size + column;
    const float sample = backward.sample ? backward.sample[at] : 0;
    const float mean = (backward.mean ? backward.mean[at] : 0) + sample;
    float scale = backward.scale ? backward.scale[at] : 0;
    if (backward.sample && mlp.noise) scale += sample * mlp.noise[at];
    output_gradients[row * 2 * size + column] = mean;
    output_gradients[row * 2 * size + size + column] = scale * backward.slope[at];
  });
  band.times_transposed(output_gradients, mlp.output_weight, width, 2 * size,
                        [&](int64_t at, float value) {
                          hidden_gradients[at] = backward.hidden[at] <= 0 ? 0 : value;
                        });
  band.times_transposed(hidden_gradients, mlp.hidden_weight, mlp.input_size, width,
                        [&](int64_t at, float value) { backward.inputs[at] = value; });
}

// One layer's parameter gradients. The bias is a last row of weights, whose input is always 1.
struct LayerGradients {
  int64_t in, out;
  const float* inputs;    // [rows, in]
  const float* upstream;  // [rows, out]
  float* weight;          // [slots, in, out]
  float* bias;            // [slots, out]

  OOTD_EVERYWHERE int64_t column_tiles() const { return divide_up(out, kTile); }
  OOTD_EVERYWHERE int64_t tiles() const { return divide_up(in + 1, kTile) * column_tiles(); }
};

// A block for each tile of each slot's two layers.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    backward_weights(LayerGradients first, LayerGradients second, Groups groups) {
  __shared__ Staging staging;
  const int64_t per_slot = first.tiles() + second.tiles();
  const int64_t slot = blockIdx.x / per_slot, number = blockIdx.x % per_slot;
  const LayerGradients layer = number < first.tiles() ? first : second;
  const int64_t tile = number < first.tiles() ? number : number - first.tiles();
  const int64_t top = tile / layer.column_tiles() * kTile,
                left = tile % layer.column_tiles() * kTile;
  const int height = tile_extent(top, layer.in + 1), columns = tile_extent(left, layer.out);

  const int64_t* rows = groups.order + groups.offsets[slot];
  const Tile sums = multiply<Adjacent::kRows, Adjacent::kColumns>(
      staging, height, columns, groups.offsets[slot + 1] - groups.offsets[slot],
      [&](int i, int64_t k) {
        return top + i < layer.in ? layer.inputs[rows[k] * layer.in + top + i] : 1.0f;
      },
      [&](int64_t k, int j) { return layer.upstream[rows[k] * layer.out + left + j]; });
  for_each_element(height, columns, [&](int cell, int i) {
    float* target = top + i < layer.in ? layer.weight + (slot * layer.in + top + i) * layer.out
                                       : layer.bias + slot * layer.out;
    target[left + lane()] = sums.values[cell];
  });
}

}  // namespace
}  // namespace ootd
