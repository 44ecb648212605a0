// A block's matrix product, staged through shared memory. The operands are functions, so gathers
// and elementwise steps fuse into the loads.
#pragma once

#include "cuda/block.cuh"

namespace ootd {

constexpr int kTile = kWarp;
constexpr int kTileThreads = 128;
constexpr int kOwnRows = kTile * kTile / kTileThreads;
// Blocks on a multiprocessor. Left to itself, the compiler aims for more and spills registers.
constexpr int kResidentBlocks = 3;

// Of a square result, each warp holds a band of rows and each lane a column.
struct Tile {
  float values[kOwnRows];
};

__device__ inline int tile_row(int cell) { return warp() * kOwnRows + cell; }

// How much of a tile that starts at `start` lies below `end`.
OOTD_EVERYWHERE int tile_extent(int64_t start, int64_t end) {
  return end - start < kTile ? static_cast<int>(end - start) : kTile;
}

struct Staging {
  alignas(16) float left[kTile][kTile + 4];  // a warp reads four values of a row at once
  float right[kTile][kTile + 1];             // the odd stride keeps a column off a single bank
};

// Which index of an operand steps through adjacent memory. Lanes follow it, so loads coalesce.
enum class Adjacent { kColumns, kRows };

template <Adjacent Layout, int Stride, typename Read>
__device__ void stage(float (&target)[kTile][Stride], int rows, int columns, Read read) {
#pragma unroll
  for (int cell = 0; cell < kOwnRows; ++cell) {
    const int row = Layout == Adjacent::kColumns ? tile_row(cell) : lane();
    const int column = Layout == Adjacent::kColumns ? lane() : tile_row(cell);
    target[row][column] = row < rows && column < columns ? read(row, column) : 0.0f;
  }
}

// The sum over k of left(i, k) * right(k, j), which are called only in range. Whatever the block
// wrote before this call is visible to them.
template <Adjacent LeftLayout, Adjacent RightLayout, typename Left, typename Right>
__device__ Tile multiply(Staging& staging, int rows, int columns, int64_t depth, Left left,
                         Right right) {
  Tile sums{};
  for (int64_t start = 0; start < depth; start += kTile) {
    const int extent = tile_extent(start, depth);
    __syncthreads();
    stage<LeftLayout>(staging.left, rows, extent, [&](int i, int k) { return left(i, start + k); });
    stage<RightLayout>(staging.right, extent, columns,
                       [&](int k, int j) { return right(start + k, j); });
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < kTile; ++k) {
      const float factor = staging.right[k][lane()];
#pragma unroll
      for (int cell = 0; cell < kOwnRows; ++cell) {
        sums.values[cell] += staging.left[tile_row(cell)][k] * factor;
      }
    }
  }
  return sums;
}

// Calls visit(cell, row) for this thread's elements that are in range. The column is the lane.
template <typename Visit>
__device__ void for_each_element(int rows, int columns, Visit visit) {
#pragma unroll
  for (int cell = 0; cell < kOwnRows; ++cell) {
    if (tile_row(cell) < rows && lane() < columns) visit(cell, tile_row(cell));
  }
}

// Up to a tile's height of rows from one group of a ragged array.
struct Band {
  int64_t group, first;
  int count;  // not positive for a spare band
};

// Group g's bands are numbered from offsets[g] / kTile + g. That leaves a few numbers spare, but
// needs no prefix sum, and the host can size a grid without reading the offsets.
OOTD_EVERYWHERE int64_t bands_before(int64_t offset, int64_t group) {
  return offset / kTile + group;
}

__device__ inline Band find_band(const int64_t* offsets, int64_t groups, int64_t number) {
  const int64_t group = partition_point(
      groups - 1, [&](int64_t g) { return bands_before(offsets[g + 1], g + 1) <= number; });
  const int64_t first = offsets[group] + (number - bands_before(offsets[group], group)) * kTile;
  return {group, first, tile_extent(first, offsets[group + 1])};
}

}  // namespace ootd
