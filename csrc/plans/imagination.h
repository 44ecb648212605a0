// All that a search for a plan asks of a world model.
#pragma once

#include <algorithm>
#include <memory>

#include "model/scores.h"

namespace ootd::plans {

using model::Commands;
using model::Index;
using model::Outcome;
using model::Scores;
using model::Triples;

// Its rows count from the player's 0.
struct Belief {
  Triples edges;
  std::optional<Scores> scores;  // once they have been asked for
  Outcome outcome{};             // of the step that led to it
  int64_t number = 0;            // for its imagination to know it by
  Triples notes;                 // if its imagination keeps none itself
};

using BeliefPtr = std::shared_ptr<Belief>;

// A command, by its place among those of a belief that has scores.
struct Choice {
  BeliefPtr belief;
  int64_t place;

  const int64_t* code() const { return belief->scores->commands.code(place); }
};

class Imagination {
 public:
  virtual ~Imagination() = default;

  // What each command does if it works.
  virtual std::vector<BeliefPtr> imagine(const std::vector<Choice>& choices) = 0;
  // Gives scores to the beliefs that have none.
  void score(std::vector<BeliefPtr> beliefs) {
    const auto has_scores = [](const BeliefPtr& belief) { return belief->scores.has_value(); };
    beliefs.erase(std::remove_if(beliefs.begin(), beliefs.end(), has_scores), beliefs.end());
    if (!beliefs.empty()) add_scores(beliefs);
  }
  const Scores& scores(const BeliefPtr& belief) {
    if (!belief->scores) add_scores({belief});
    return *belief->scores;
  }

 private:
  virtual void add_scores(const std::vector<BeliefPtr>& beliefs) = 0;
};

}  // namespace ootd::plans
