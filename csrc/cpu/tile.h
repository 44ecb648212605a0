// A matrix product for small operands: register tiles, with no packing.
#pragma once

#include "cpu/primitives.h"
#include "cpu/vector.h"

#define OOTD_UNROLL _Pragma("GCC unroll 16")

namespace ootd {
namespace {

// Computes Height rows by Width vectors of the result, held in registers throughout.
template <typename L, int Width, int Height>
OOTD_INLINE void multiply_tile(const Product& product, int64_t row, int64_t column) {
  const auto [rows, columns, depth, left, right, result, initial, rectify] = product;
  typename L::Floats sums[Height][Width];
  OOTD_UNROLL for (int i = 0; i < Height; ++i) {
    OOTD_UNROLL for (int j = 0; j < Width; ++j) {
      const int64_t at = (row + i) * initial.row_stride + column + j * L::kCount;
      sums[i][j] = initial.data ? L::load(initial.data + at) : L::repeat(0.0f);
    }
  }
  const float* factors = left.data + row * left.row_stride;
  const float* line = right.data + column;
  for (int64_t k = 0; k < depth; ++k, factors += left.column_stride, line += right.row_stride) {
    typename L::Floats vectors[Width];
    OOTD_UNROLL for (int j = 0; j < Width; ++j) vectors[j] = L::load(line + j * L::kCount);
    OOTD_UNROLL for (int i = 0; i < Height; ++i) {
      const auto factor = L::repeat(factors[i * left.row_stride]);
      OOTD_UNROLL for (int j = 0; j < Width; ++j) sums[i][j] += factor * vectors[j];
    }
  }
  const auto floor = L::repeat(rectify ? 0.0f : -__builtin_inff());
  OOTD_UNROLL for (int i = 0; i < Height; ++i) {
    float* target = result.data + (row + i) * result.row_stride + column;
    OOTD_UNROLL for (int j = 0; j < Width; ++j) {
      L::store(target + j * L::kCount, sums[i][j] < floor ? floor : sums[i][j]);
    }
  }
}

// Computes Width vectors of every row from `row` on. Returns the next column.
template <typename L, int Width, int Height>
int64_t multiply_panel(const Product& product, int64_t column, int64_t row = 0) {
  for (; row + Height <= product.rows; row += Height) {
    multiply_tile<L, Width, Height>(product, row, column);
  }
  if constexpr (Height > 1) {
    constexpr int kLower = Height > 6 ? Height / 2 : Height - 1;
    if (row < product.rows) multiply_panel<L, Width, kLower>(product, column, row);
  }
  return column + Width * L::kCount;
}

// Sums is the number of vector registers that a tile may fill with running sums.
template <int Count, int Sums>
void multiply(const Product& product) {
  using L = Lanes<Count>;
  int64_t column = 0;
  const auto vectors_left = [&] { return (product.columns - column) / Count; };
  // With few rows, only a wide tile has enough independent sums to hide the latency of each.
  while (product.rows == 1 && vectors_left() >= 8)
    column = multiply_panel<L, 8, 1>(product, column);
  while (product.rows <= 2 && vectors_left() >= 4)
    column = multiply_panel<L, 4, 2>(product, column);
  // A squarer tile loads less for each sum, but needs more spare registers than AVX2 has.
  if constexpr (Sums >= 24) {
    while (vectors_left() >= 4 && vectors_left() != 5)
      column = multiply_panel<L, 4, Sums / 4>(product, column);
  }
  while (vectors_left() >= 2) {
    column = vectors_left() == 3 ? multiply_panel<L, 3, Sums / 3>(product, column)
                                 : multiply_panel<L, 2, Sums / 2>(product, column);
  }
  for_each_vector<Count>(
      product.columns,
      [&](auto lanes, int64_t start) { multiply_panel<decltype(lanes), 1, 8>(product, start); },
      column);
}

}  // namespace
}  // namespace ootd
