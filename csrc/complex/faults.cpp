#include "complex/faults.h"

#include <stdexcept>
#include <string>
#include <utility>

namespace ootd {
namespace {

using std::to_string;

// As `edge_fault` would find, but with one branch for each edge.
bool are_sound(const Graphs& graphs, const Edges& edges) {
  const auto within = [](uint64_t value, uint64_t count) { return value < count; };
  const Edge* edge = edges.begin();
  bool is_sound = true;
  for (int64_t graph = 0; graph < graphs.count; ++graph) {
    const int64_t first = graphs.offsets[graph], size = graphs.size(graph);
    int64_t last_place = -1;
    for (; edge != edges.end() && within(edge->subject - uint64_t(first), size); ++edge) {
      const uint64_t object = edge->object - uint64_t(first), relation = edge->relation;
      const int64_t place =
          ((edge->subject - first) * graphs.relation_count + relation) * size + object;
      is_sound &= within(object, size) & within(relation, graphs.relation_count);
      is_sound &= place > std::exchange(last_place, place);
    }
  }
  return is_sound && edge == edges.end();
}

void check_edges(const Graphs& graphs, const Edges& edges, const std::string& name) {
  if (are_sound(graphs, edges)) return;
  int64_t graph = 0;
  const auto walk_to = [&](int64_t row) {  // the offsets are sound, and the rows never fall
    while (graphs.offsets[graph + 1] <= row) ++graph;
    return graph;
  };
  for (int64_t i = 0; i < edges.count; ++i) {
    const Fault fault = edge_fault(graphs, edges, i, walk_to);
    if (fault == Fault::kNone) continue;
    const Edge& edge = edges.data[i];
    const std::string where = name + "[" + to_string(i) + "] = (" + to_string(edge.subject) + ", " +
                              to_string(edge.relation) + ", " + to_string(edge.object) + ")";
    throw_fault(fault, where.c_str(), graphs);
  }
}

}  // namespace

void throw_fault(Fault fault, const char* where, const Graphs& graphs) {
  const std::string prefix = std::string(where) + ": ";
  switch (fault) {
    case Fault::kOffsets:
      throw std::invalid_argument(prefix + "offsets must run from 0 to the " +
                                  to_string(graphs.rows) + " rows of states and never fall");
    case Fault::kSide:
      throw std::invalid_argument(prefix + "this graph is larger than the dense scores");
    case Fault::kRow:
      throw std::out_of_range(prefix + "an end is outside the " + to_string(graphs.rows) +
                              " rows of states");
    case Fault::kRelation:
      throw std::out_of_range(prefix + "the relation is outside the " +
                              to_string(graphs.relation_count) + " relations");
    case Fault::kCrossing:
      throw std::out_of_range(prefix + "the ends are in different graphs");
    default:
      throw std::invalid_argument(prefix + "an edge list must be sorted and have no duplicates");
  }
}

void check_indices(const Graphs& graphs, const Edges& edges, int64_t side) {
  for (int64_t i = 0; i <= graphs.count; ++i) {
    const Fault fault = offset_fault(graphs, i, side);
    if (fault == Fault::kNone) continue;
    const std::string where = "offsets[" + to_string(i) + "] = " + to_string(graphs.offsets[i]);
    throw_fault(fault, where.c_str(), graphs);
  }
  check_edges(graphs, graphs.previous, "previous");
  check_edges(graphs, graphs.added, "added");
  check_edges(graphs, edges, "edges");
}

}  // namespace ootd
