// What can be wrong with a batch's indices. Both devices apply these rules.
#pragma once

#include "complex/complex.h"

namespace ootd {

enum class Fault { kNone, kOffsets, kSide, kRow, kRelation, kCrossing, kOrder };

constexpr int64_t kAnySide = INT64_MAX;

// `index` runs over all graphs.count + 1 offsets. No graph may have more than `side` rows.
OOTD_EVERYWHERE Fault offset_fault(const Graphs& graphs, int64_t index, int64_t side) {
  const int64_t offset = graphs.offsets[index];
  if (offset < 0 || (index == 0 && offset != 0)) return Fault::kOffsets;
  if (index == graphs.count) return offset == graphs.rows ? Fault::kNone : Fault::kOffsets;
  if (graphs.offsets[index + 1] < offset) return Fault::kOffsets;
  return graphs.size(index) > side ? Fault::kSide : Fault::kNone;
}

// Reads nothing out of bounds even when the offsets are bad. graph_of(row) finds a row's graph.
template <typename GraphOf>
OOTD_EVERYWHERE Fault edge_fault(const Graphs& graphs, const Edges& edges, int64_t index,
                                 GraphOf graph_of) {
  const Edge edge = edges.data[index];
  if (graphs.count == 0 || edge.subject < 0 || edge.subject >= graphs.rows || edge.object < 0 ||
      edge.object >= graphs.rows) {
    return Fault::kRow;
  }
  if (edge.relation < 0 || edge.relation >= graphs.relation_count) return Fault::kRelation;
  if (index > 0 && !(edges.data[index - 1] < edge)) return Fault::kOrder;
  const int64_t* bounds = graphs.offsets + graph_of(edge.subject);
  return edge.object < bounds[0] || edge.object >= bounds[1] ? Fault::kCrossing : Fault::kNone;
}

// Throws std::out_of_range or std::invalid_argument about the value that `where` names.
[[noreturn]] void throw_fault(Fault fault, const char* where, const Graphs& graphs);

// Throws at the first fault in memory that the CPU can read.
void check_indices(const Graphs& graphs, const Edges& edges = {}, int64_t side = kAnySide);

}  // namespace ootd
