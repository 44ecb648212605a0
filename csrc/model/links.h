// The twin of ootd/world/links.py.
#pragma once

#include "model/tape.h"

namespace ootd::model {

// The edges, and one from each count's object to every number from 1 up to it.
Triples with_counts(const Graphs& graphs, const Grammar& grammar);
// Those, and the notes that join two objects.
Triples links_of(const Tape& tape, const Graphs& graphs, const Grammar& grammar);
// Adds the vectors of the other notes to their objects' `attributes`.
Value add_marks(Tape& tape, Value attributes, const Triples& notes);

// As one of its two objects sees it.
struct Link {
  int64_t other;  // a row of the same belief
  int64_t entry;  // a row of Joints::table
};

// The links at each object, which include one to itself.
class Joints {
 public:
  struct Links {
    const Link *first, *last;

    const Link* begin() const { return first; }
    const Link* end() const { return last; }
  };

  Joints() = default;
  Joints(Tape& tape, const Triples& links, const Ragged& rows);

  Links at(int64_t row) const {
    return {links_.data() + offsets_[row], links_.data() + offsets_[row + 1]};
  }

  Value table;  // [2 * kinds + 1, width]

 private:
  Index offsets_;
  std::vector<Link> links_;
};

}  // namespace ootd::model
