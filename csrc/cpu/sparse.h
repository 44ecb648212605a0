// A matrix product that skips the zeros of its left operand, one row at a time.
#pragma once

#include "cpu/tile.h"

namespace ootd {
namespace {

constexpr int64_t kMaskBits = 64;

// A bit for each of up to kMaskBits values that is not 0.
OOTD_INLINE uint64_t nonzeros(const float* values, int64_t count) {
  uint64_t mask = 0;
  int64_t at = 0;
#ifdef __AVX2__
  using L = Lanes<8>;
  for (; at + 8 <= count; at += 8) {
    mask |= uint64_t(__builtin_ia32_movmskps256((L::Floats)(L::load(values + at) != 0.0f))) << at;
  }
#endif
  for (; at < count; ++at) mask |= uint64_t(values[at] != 0) << at;
  return mask;
}

// Computes Width vectors of every row, over kMaskBits of the depth at most.
template <typename L, int Width>
int64_t sparse_panel(const Product& product, int64_t column) {
  const auto [rows, columns, depth, left, right, result, initial, rectify] = product;
  const auto floor = L::repeat(rectify ? 0.0f : -__builtin_inff());
  // A row's mask is made a row ahead, so that the end of its loop is known early.
  uint64_t next = rows ? nonzeros(left.data, depth) : 0;
  for (int64_t row = 0; row < rows; ++row) {
    const float* factors = left.data + row * left.row_stride;
    uint64_t mask = next;
    if (row + 1 < rows) next = nonzeros(factors + left.row_stride, depth);
    typename L::Floats sums[Width];
    OOTD_UNROLL for (int j = 0; j < Width; ++j) {
      const int64_t at = row * initial.row_stride + column + j * L::kCount;
      sums[j] = initial.data ? L::load(initial.data + at) : L::repeat(0.0f);
    }
    for (; mask; mask &= mask - 1) {
      const int64_t k = __builtin_ctzll(mask);
      const auto factor = L::repeat(factors[k]);
      const float* line = right.data + k * right.row_stride + column;
      OOTD_UNROLL for (int j = 0; j < Width; ++j) sums[j] += factor * L::load(line + j * L::kCount);
    }
    float* target = result.data + row * result.row_stride + column;
    OOTD_UNROLL for (int j = 0; j < Width; ++j) {
      L::store(target + j * L::kCount, sums[j] < floor ? floor : sums[j]);
    }
  }
  return column + Width * L::kCount;
}

template <int Count>
void multiply_sparse(const Product& whole) {
  using L = Lanes<Count>;
  Product part = whole;
  int64_t left = whole.depth;
  do {
    part.depth = left < kMaskBits ? left : kMaskBits;
    left -= part.depth;
    part.rectify = whole.rectify && left == 0;
    int64_t column = 0;
    const auto vectors_left = [&] { return (part.columns - column) / Count; };
    while (vectors_left() >= 12 && vectors_left() != 16) column = sparse_panel<L, 12>(part, column);
    while (vectors_left() >= 8) column = sparse_panel<L, 8>(part, column);
    if (vectors_left() >= 6) column = sparse_panel<L, 6>(part, column);
    if (vectors_left() >= 4) column = sparse_panel<L, 4>(part, column);
    for_each_vector<Count>(
        part.columns,
        [&](auto lanes, int64_t start) { sparse_panel<decltype(lanes), 1>(part, start); }, column);
    part.left.data += part.depth;
    part.right.data += part.depth * part.right.row_stride;
    part.initial = {part.result.data, part.result.row_stride};
  } while (left > 0);
}

}  // namespace
}  // namespace ootd
