// The notes that a step leaves in a belief, on both paths. ootd/world/notes.py explains them.
#pragma once

#include "model/batch.h"

namespace ootd::model {

// The constants of those names.
struct NoteKinds {
  int64_t tried, quoted, links, max_forms, once_held;
};

// The `notes` with those of the `commands`, which each have an event, and of the `edges` that hold
// after them. The result is sorted and distinct.
Triples noted(const NoteKinds& kinds, const Ragged& rows, Triples notes, const Commands& commands,
              const Index& events, const Triples& edges);

}  // namespace ootd::model
