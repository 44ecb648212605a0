// The twins of ootd/world/encoders.py, reader.py and tagger.py. `name` is a Torch module's.
#pragma once

#include "model/tape.h"

namespace ootd::model {

Value two_layers(Tape& tape, const std::string& name, const std::vector<Part>& parts,
                 Then then = Then::kNothing);
Value encode_graph(Tape& tape, const std::string& name, Value nodes, const Triples& edges);
Value encode_text(Tape& tape, const std::string& name, const Texts& texts, const Value& identities);

struct Sentences {
  Value mentions;  // what each reads
  Value whole;     // each text
  Value pieces;
  Index piece, sentence;  // of each mention
};

Value encode_sentences(Tape& tape, const Texts& texts, const Value& identities,
                       const Grammar& grammar);
Sentences read_sentences(Tape& tape, const Value& tokens, const Texts& texts, const Index& stops);

// The logits of the tags and of the slots. A word of -1 is any name.
std::pair<Value, Value> tag(Tape& tape, const Ragged& rows, const Index& words, const Index& stems);

}  // namespace ootd::model
