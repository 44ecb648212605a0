// Whole calls that need no gradient. A batch is cut into chunks, whose values fit a core's cache
// and which the threads share. That changes no bit of a result.
#pragma once

#include <optional>

#include "model/dynamics.h"
#include "model/scores.h"

namespace ootd::model {

struct Step {
  Value states;
  Triples edges;
};

struct Forecast {
  Commands commands;
  Value outcomes, values, chances;
};

// Each `noise` may be null.
Step imagine(Tape& tape, const Grammar& grammar, const Before& before, const Value& noise,
             float min_scale);
Step observe(Tape& tape, const Grammar& grammar, const Before& before, const Texts& texts,
             const Value& noise, float min_scale);
// Of the `commands`, in order of belief, or else of those whose logit is above `least`.
// `lead` is added to the logit of each chance.
Forecast forecast(Tape& tape, std::shared_ptr<const Grammar> grammar, const Graphs& graphs,
                  const std::optional<Commands>& commands, float least, float lead);
// For each belief, with its rows counted from 0.
std::vector<Scores> separate(const Forecast& forecast, const Ragged& rows);

}  // namespace ootd::model
