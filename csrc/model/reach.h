// The objects that an imagined step can reach, on both paths. ootd/world/reach.py explains them.
#pragma once

#include "model/tape.h"

namespace ootd::model {

// By row. In a belief of up to `all_pairs` objects, that is every one.
std::vector<char> reached(const Ragged& rows, const Triples& edges, const Commands& actions,
                          int64_t constants, int64_t all_pairs);

// For one graph: what `Tape::decode` gives, less the new edges of which no end `is_reached`. It
// does not score those.
Triples decode_reached(Tape& tape, const Decoder& decoder, const std::vector<char>& is_reached);

}  // namespace ootd::model
