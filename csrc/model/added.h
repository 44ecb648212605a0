// The twin of ootd/world/added.py.
#pragma once

#include "model/tape.h"

namespace ootd::model {

constexpr float kGain = 8;  // of added logits

// Element from[i] of `logits` is added to the logit of edges[to[i]].
struct Evidence {
  Triples edges;  // sorted and distinct
  Value logits;
  Index to, from;
};

Added added_by(Tape& tape, Evidence evidence);
Added added_by(Tape& tape, Evidence first, Evidence second);

}  // namespace ootd::model
