// Whole matrix products, and sums of rows, as kernels of their own.
#pragma once

#include "cpu/primitives.h"
#include "cuda/launch.cuh"
#include "cuda/tile.cuh"

namespace ootd {
namespace {

constexpr int64_t kSpan = 8 * kTile;  // of a long sum, the part that one block adds

// result = initial + left @ right, in which the result has no gaps.
struct DeviceProduct {
  int64_t rows, columns, depth;
  Strided left, right;
  float* result;
  Rows<const float> initial;  // as in Product
};

// A block for each tile and each `span` of the depth. With several spans, they add to the result.
template <Adjacent Left, Adjacent Right>
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks)
    multiply_tiles(DeviceProduct product, int64_t span, bool adds) {
  __shared__ Staging staging;
  const int64_t across = divide_up(product.columns, kTile),
                tiles = across * divide_up(product.rows, kTile);
  const int64_t row = blockIdx.x % tiles / across * kTile, column = blockIdx.x % across * kTile;
  const int64_t start = blockIdx.x / tiles * span, rest = product.depth - start;
  const auto at = [](const Strided& matrix, int64_t i, int64_t j) {
    return matrix.data[i * matrix.row_stride + j * matrix.column_stride];
  };
  const int rows = tile_extent(row, product.rows), columns = tile_extent(column, product.columns);
  const Tile sums = multiply<Left, Right>(
      staging, rows, columns, rest < span ? rest : span,
      [&](int i, int64_t k) { return at(product.left, row + i, start + k); },
      [&](int64_t k, int j) { return at(product.right, start + k, column + j); });
  for_each_element(rows, columns, [&](int element, int i) {
    float* target = product.result + (row + i) * product.columns + column + lane();
    if (adds) {
      atomicAdd(target, sums.values[element]);
    } else {
      const float* initial = product.initial.data + (row + i) * product.initial.row_stride;
      *target = initial[column + lane()] + sums.values[element];
    }
  });
}

int64_t tile_count(const DeviceProduct& product) {
  return divide_up(product.rows, kTile) * divide_up(product.columns, kTile);
}

// `initial` must not be null.
template <Adjacent Right>
void queue_product(const Gpu& gpu, const DeviceProduct& product) {
  launch(gpu, multiply_tiles<Adjacent::kColumns, Right>, tile_count(product), kTileThreads, product,
         product.depth, false);
}

// For a small result of a great depth, whose left operand is a transpose. It starts from zeros.
void queue_deep_product(const Gpu& gpu, const DeviceProduct& product) {
  queue_zeros(gpu, product.result, product.rows * product.columns);
  launch(gpu, multiply_tiles<Adjacent::kRows, Adjacent::kColumns>,
         tile_count(product) * divide_up(product.depth, kSpan), kTileThreads, product, kSpan, true);
}

// A block for each tile's height of rows.
__global__ void add_columns(const float* source, const float* factors, int64_t rows, int64_t width,
                            float* sums) {
  const int64_t first = int64_t{blockIdx.x} * kTile, last = first + tile_extent(first, rows);
  for (int64_t column = threadIdx.x; column < width; column += kTileThreads) {
    float sum = 0;
    for (int64_t at = first * width + column; at < last * width; at += width) {
      sum += source[at] * (factors ? factors[at] : 1.0f);
    }
    atomicAdd(sums + column, sum);
  }
}

// Of source * factors, of which the second may be null.
void queue_column_sums(const Gpu& gpu, const float* source, const float* factors, int64_t rows,
                       int64_t width, float* sums) {
  queue_zeros(gpu, sums, width);
  launch(gpu, add_columns, divide_up(rows, kTile), kTileThreads, source, factors, rows, width,
         sums);
}

}  // namespace
}  // namespace ootd
