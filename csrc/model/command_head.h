// The twin of ootd/world/command_head.py.
#pragma once

#include <array>

#include "model/links.h"

namespace ootd::model {

// What the commands of a batch of beliefs are made of.
struct Choices {
  std::shared_ptr<const Grammar> grammar;
  Graphs graphs;
  Joints joints;
  Value forms, gates;        // [templates, width]
  Value places, as_earlier;  // [templates * most places, width]
  Value situations;          // [beliefs, width]
  Value objects;             // [objects, width]
  Value by_column;           // their transpose, which has no gradient

  // Throws unless each has a known template, and objects of one belief.
  void check(const Commands& commands) const;
};

struct Rated {
  Commands commands;
  std::vector<float> logits;  // each one's smallest on the way
};

class CommandHead {
 public:
  // It completes `choices`, which have their joints, forms and places.
  CommandHead(Tape& tape, const std::shared_ptr<Choices>& choices, const Value& objects);

  Rated rate(Tape& tape, Commands commands) const;
  // The sorted commands whose logit is above `least`.
  Rated expected(Tape& tape, float least) const;
  // [beliefs, 1]
  Value loss(Tape& tape, const Commands& admissible) const;

 private:
  // Beginnings of commands, each with the logits of its next choice. Choice 0 is of the form alone,
  // and has one logit. Choice n fills place n - 1, and has one for every object of the belief.
  struct Level {
    int64_t choice;
    Commands stems;
    Value states;  // [stems, width]
    Index starts;  // [stems + 1], among the logits
    Value logits;
  };
  // One way to make a stem's next choice.
  struct Option {
    int64_t stem, at;  // `at` counts among the level's logits
    float logit;
  };

  Level begin(Tape& tape, Commands bare) const;
  Level begin_all(Tape& tape) const;
  Level extend(Tape& tape, const Level& level, const std::vector<Option>& kept) const;
  void append(Commands& commands, const Level& level, const Option& option) const;
  // For each stem, the object that it chose last, with what joins that to the earlier ones.
  Value last_objects(Tape& tape, const Commands& stems, int64_t place) const;
  void add_cross_entropy(Tape& tape, const Value& sums, const Level& level,
                         const std::vector<char>& is_true) const;

  // Among the level's logits, those of the choices that a stem may make: the numbers and the
  // things.
  std::array<Span, 2> open_to(const Level& level, int64_t stem) const;
  // Among the level's logits, that of a command which begins as the stem does.
  int64_t logit_of(const Level& level, int64_t stem, const Commands& commands,
                   int64_t command) const;
  bool ends(const Level& level, int64_t stem) const;
  int64_t belief_of(const Commands& commands, int64_t command) const;
  // The best `limit` of each belief, in their order.
  std::vector<Option> best(const Level& level, std::vector<Option> options, int64_t limit) const;

  const std::shared_ptr<const Choices> choices_;
  const Grammar& grammar_;
  const Ragged& rows_;
};

}  // namespace ootd::model
