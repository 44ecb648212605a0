// Matrix products that are too large for the cache.
#pragma once

#include <algorithm>

#include "cpu/parallel.h"
#include "cpu/primitives.h"

namespace ootd {

// Shares blocks of the result's rows among the threads, whose number changes no bit of it.
inline void multiply_blocks(const Cpu& cpu, const Product& whole) {
  // Both operands of a block stay in the cache, and its rows fill whole tiles.
  constexpr int64_t kRows = 96, kDepth = 96;
  const int64_t share = std::max<int64_t>(divide_up(whole.rows, cpu.threads), 1);
  const int64_t block = std::min(kRows, share);
  const double operations = static_cast<double>(whole.rows) * whole.columns * whole.depth;
  run_tasks<NoWorkspace>(cpu, divide_up(whole.rows, block), operations, [&](int64_t index, auto&) {
    Product part = whole;
    part.rows = std::min(block, whole.rows - index * block);
    part.left.data += index * block * whole.left.row_stride;
    part.result.data += index * block * whole.result.row_stride;
    if (part.initial.data) part.initial.data += index * block * whole.initial.row_stride;
    int64_t remaining = whole.depth;
    do {
      part.depth = remaining < 2 * kDepth ? remaining : kDepth;
      remaining -= part.depth;
      part.rectify = whole.rectify && remaining == 0;
      cpu.primitives.multiply(part);
      part.left.data += part.depth * whole.left.column_stride;
      part.right.data += part.depth * whole.right.row_stride;
      part.initial = {part.result.data, part.result.row_stride};
    } while (remaining > 0);
  });
}

}  // namespace ootd
