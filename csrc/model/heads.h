// The twin of Heads, in ootd/world/heads.py.
#pragma once

#include "model/tape.h"

namespace ootd::model {

// Beliefs, encoded once for any number of commands. Each method may be given another tape.
class Reading {
 public:
  Reading(Tape& tape, std::shared_ptr<const Grammar> grammar, Graphs graphs, const Value& states);

  // The values, [commands, 1], and the outcomes' logits, [commands, 5].
  std::pair<Value, Value> predict(Tape& tape, const Triples& commands) const;
  // [commands, 4], from those logits. It has no gradient.
  static Value activate(Tape& tape, const Value& logits);

  // The commands head, in which a template is a relation.
  Decoder command_decoder(Tape& tape) const;
  // [beliefs, 1]
  Value commands_loss(Tape& tape, const Triples& admissible) const;
  // The well-formed commands whose logit is above `least`.
  Triples commands(Tape& tape, const Decoder& decoder, float least) const;
  // [commands, 1]: that the game takes each. `lead` is added to the logits.
  Value chances(Tape& tape, const Decoder& decoder, const Triples& commands, float lead) const;

 private:
  Value facts(Tape& tape, const std::string& name) const;
  // For each command, the sum of the edges between its two objects.
  Value links(Tape& tape, const Triples& commands) const;
  Value verbs(Tape& tape, const std::string& name, const Index& forms) const;
  Triples among_nameable(Triples commands) const;

  const std::shared_ptr<const Grammar> grammar_;
  const Graphs graphs_;
  Index subjects_, by_end_, by_pair_;  // of each edge
  Ragged nameable_;
  Index nameable_rows_;
  Value attributes_, objects_, context_, templates_, ways_, situation_, progress_;
};

}  // namespace ootd::model
