// The twin of ootd/world/pairs.py.
#pragma once

#include "model/added.h"
#include "model/encoders.h"

namespace ootd::model {

// For two of the batch's `objects`, each relation both ways gets the largest logit of their pairs.
Evidence read_pairs(Tape& tape, const Sentences& read, const Texts& texts, int64_t objects);

}  // namespace ootd::model
