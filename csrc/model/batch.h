// Ragged batches: the twin of ootd/world/batch.py.
#pragma once

#include <vector>

#include "complex/complex.h"

namespace ootd::model {

using Index = std::vector<int64_t>;
using Triples = std::vector<Edge>;

// values[at[i]]. Like every lookup of the model, it throws std::out_of_range for a bad index.
Index lookup(const Index& values, const Index& at);
Index count_up(int64_t count);
Index column(const Triples& triples, int64_t Edge::* field);
// With `shift` added to both rows of each.
Triples moved(Triples triples, int64_t shift);
// Those of the sorted triples whose subject is from `begin` up to `end`, counting from `begin`.
Triples rows_of(const Triples& triples, int64_t begin, int64_t end);

// The places of equal keys stand together, and keep their order. Each key is below `count`.
struct Groups {
  Groups(const Index& keys, int64_t count);

  Index offsets;  // [count + 1]
  Index members;
};

// Each is (row, template, row, row, ...), with the player in the places that it lacks.
struct Commands {
  int64_t width;  // 1 + the most places
  Index codes;

  int64_t size() const { return codes.size() / width; }
  const int64_t* code(int64_t command) const { return codes.data() + command * width; }
  int64_t form(int64_t command) const { return code(command)[1]; }
  int64_t object(int64_t command, int64_t place) const { return code(command)[column_of(place)]; }
  Index column(int64_t number) const;
  void append(const int64_t* code) { codes.insert(codes.end(), code, code + width); }
  void append_bare(int64_t player, int64_t form);
  // Changes the last command.
  void fill(int64_t place, int64_t row) { codes[codes.size() - width + column_of(place)] = row; }

  static int64_t column_of(int64_t place) { return place + (place > 0); }
};

Commands moved(Commands commands, int64_t shift);
// As for triples, by their first object.
Commands rows_of(const Commands& commands, int64_t begin, int64_t end);

// Which rows belong to which sample.
struct Ragged {
  Index offsets{0};  // [samples + 1]
  Index owner;       // [rows]

  void append(int64_t length);
  int64_t samples() const { return offsets.size() - 1; }
  int64_t length(int64_t sample) const { return offsets.at(sample + 1) - offsets.at(sample); }
  int64_t longest() const;
  Index starts() const { return {offsets.begin(), offsets.end() - 1}; }
  // A row, how many rows lie between, and a later row of the same sample.
  Triples neighbours(int64_t reach) const;
};

struct Graphs {
  Ragged rows;
  Index slots;
  Triples edges;  // sorted
  Triples notes;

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

}  // namespace ootd::model
