// The twin of Heads, in ootd/world/heads.py.
#pragma once

#include <cmath>
#include <optional>

#include "model/command_head.h"

namespace ootd::model {

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

// Beliefs, encoded once for any number of commands. Each method may be given another tape.
class Reading {
 public:
  Reading(Tape& tape, std::shared_ptr<const Grammar> grammar, Graphs graphs);

  // The values, [commands, 1], and the outcomes' logits, [commands, 5].
  std::pair<Value, Value> predict(Tape& tape, const Commands& commands) const;
  // [commands, 4], from those logits. It has no gradient.
  static Value activate(Tape& tape, const Value& logits);

  const CommandHead& commands() const { return *commands_; }

 private:
  Value facts(Tape& tape, const std::string& name) const;
  Value verbs(Tape& tape, const std::string& name, const Index& forms) const;
  // For each belief, the mean of its goal's triples, and the rows that those are about.
  std::pair<Value, Index> encode_goal(Tape& tape) const;

  // The command head's backward steps share it, and may outlive the reading.
  const std::shared_ptr<Choices> choices_;
  const Grammar& grammar_;
  const Graphs& graphs_;
  Index subjects_, by_end_, by_pair_;  // of each edge
  Value attributes_, objects_, context_, situation_, progress_;
  std::optional<CommandHead> commands_;
};

}  // namespace ootd::model
