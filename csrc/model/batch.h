// Ragged batches and the grammar: the twins of ootd/world/batch.py and grammar.py.
#pragma once

#include <vector>

#include "complex/complex.h"

namespace ootd::model {

using Index = std::vector<int64_t>;
// Edges, or commands as (row, template, row).
using Triples = std::vector<Edge>;

// values[at[i]]. Like every lookup of the model, it throws std::out_of_range for a bad index.
Index lookup(const Index& values, const Index& at);
Index column(const Triples& triples, int64_t Edge::* field);
// With `shift` added to both rows of each.
Triples moved(Triples triples, int64_t shift);

// Which rows belong to which sample.
struct Ragged {
  Index offsets{0};  // [samples + 1]
  Index owner;       // [rows]

  void append(int64_t length);
  int64_t samples() const { return offsets.size() - 1; }
  int64_t length(int64_t sample) const { return offsets.at(sample + 1) - offsets.at(sample); }
  Index starts() const { return {offsets.begin(), offsets.end() - 1}; }
  // A row, how many rows lie between, and a later row of the same sample.
  Triples neighbours(int64_t reach) const;
};

struct Graphs {
  Ragged rows;
  Index slots;
  Triples edges;  // sorted

  int64_t size() const { return slots.size(); }
  int64_t player_of(int64_t row) const { return rows.offsets[rows.owner.at(row)]; }
};

struct Texts {
  Ragged rows;
  Index words;
  Index naming, named;  // the tokens that are names, and the rows of their objects

  // A `mention` is an object's row, or -1.
  void add_token(int64_t word, int64_t mention);
};

struct Grammar {
  Texts templates;
  Index arity, direction, stems, direction_stems, stops, in_goal;
  int64_t trained, constants, relations, at;

  Texts spell(const Triples& commands) const;
  Texts spell_goal(const Triples& triples) const;
  Triples surroundings(const Graphs& graphs) const;
};

}  // namespace ootd::model
