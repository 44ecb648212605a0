#include "model/counts.h"

#include <algorithm>

namespace ootd::model {
namespace {

// What a new count may start from: each count that an object has, and zero.
struct Sources {
  Sources(const Graphs& graphs, const Grammar& grammar) {
    auto edge = graphs.edges.begin();
    for (int64_t row = 0; row < graphs.size(); ++row) {
      const size_t earlier = values.size();
      for (; edge != graphs.edges.end() && edge->subject == row; ++edge) {
        const int64_t value = count_in(*edge, graphs, grammar);
        if (value >= 0) add(edge->relation, value);
      }
      const int64_t within = row - graphs.player_of(row);
      if (within == 0 || within >= grammar.constants) add(grammar.relations, 0);
      if (values.size() == earlier) continue;
      holders.push_back(row);
      by_holder.append(values.size() - earlier);
    }
  }

  void add(int64_t relation, int64_t value) {
    relations.push_back(relation);
    values.push_back(value);
  }

  Index holders;  // the rows that have a source
  Ragged by_holder;
  Index relations, values;  // of each source
};

// [relations * (2 * top + 1), width]: for each relation, the changes from -top to top.
Value changes_of(Tape& tape, const std::string& name, const Index& relations, int64_t top) {
  const Value changes = tape.weight(name + ".changes");
  Index targets, rows;
  for (int64_t relation : relations) {
    for (int64_t change = -top; change <= top; ++change) {
      targets.push_back(relation);
      rows.push_back(changes->rows / 2 + change);
    }
  }
  return tape.times(tape.take(tape.weight(name + ".targets"), from(targets, kGain)),
                    tape.take(changes, from(rows)));
}

}  // namespace

int64_t count_in(const Edge& edge, const Graphs& graphs, const Grammar& grammar) {
  const int64_t value = edge.object - graphs.player_of(edge.object) - 1;
  return value < grammar.numbers && !grammar.in_goal.at(edge.relation) ? value : -1;
}

Evidence read_counts(Tape& tape, const std::string& name, const Value& features,
                     const Graphs& graphs, const Grammar& grammar) {
  const int64_t top = grammar.numbers - 1, changes = 2 * top + 1;
  const Sources sources(graphs, grammar);
  Index counting = grammar.counting;
  std::sort(counting.begin(), counting.end());
  const Value held = tape.linear(name + ".hidden", {tape.take(features, from(sources.holders))});
  const Value hidden = tape.take(held, from(sources.by_holder.owner));
  tape.rectify(tape.add(hidden, tape.weight(name + ".sources"), from(sources.relations)));
  Evidence evidence{{}, tape.products(hidden, changes_of(tape, name, counting, top))};

  const int64_t each = counting.size() * grammar.numbers;
  evidence.edges.reserve(sources.holders.size() * each);
  for (int64_t row : sources.holders) {
    const int64_t zero = graphs.player_of(row) + 1;
    for (int64_t relation : counting) {
      for (int64_t count = 0; count <= top; ++count) {
        evidence.edges.push_back({row, relation, zero + count});
      }
    }
  }
  evidence.to.resize(hidden->rows * each);
  evidence.from.resize(hidden->rows * each);
  const float* logits = evidence.logits->data;
  for (int64_t source = 0, entry = 0; source < hidden->rows; ++source) {
    for (size_t relation = 0; relation < counting.size(); ++relation) {
      const int64_t first = (source * counting.size() + relation) * changes;
      const int64_t to_zero = first + top - sources.values[source];
      const int64_t edge = sources.by_holder.owner[source] * each + relation * grammar.numbers;
      for (int64_t count = 0; count <= top; ++count, ++entry) {
        evidence.to[entry] = edge + count;
        evidence.from[entry] = to_zero + count;
      }
      // Any change that would pass the largest number leads to that.
      evidence.from[entry - 1] =
          std::max_element(logits + to_zero + top, logits + first + changes) - logits;
    }
  }
  return evidence;
}

}  // namespace ootd::model
