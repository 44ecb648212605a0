// The twin of ootd/world/counts.py.
#pragma once

#include "model/added.h"

namespace ootd::model {

// The value of an edge that is a count, and else -1.
int64_t count_in(const Edge& edge, const Graphs& graphs, const Grammar& grammar);
// Each source adds to each new count the logit of the change that would lead there.
Evidence read_counts(Tape& tape, const std::string& name, const Value& features,
                     const Graphs& graphs, const Grammar& grammar);

}  // namespace ootd::model
