// A target in the world model's imagination, described to the best-first search. It knows facts and
// the player, and nothing of any kind of game.
#pragma once

#include "plans/best_first.h"
#include "plans/endings.h"
#include "plans/novelty.h"

namespace ootd::plans {

// A state of the search.
struct Imagined {
  BeliefPtr belief;
  FactSet facts;
  FactSet goal;  // about the things that came closest to meeting it, when the plan last got nearer
  Features features;
  int64_t asides = 0;  // the steps that have named only unwanted things, since it last got nearer

  // These are filled in with its options.
  std::vector<Command> commands;
  std::vector<bool> is_aside;
  Estimate estimate{};
  int64_t room = 0, whole = 0;  // numbers that equal places, and equal facts, share
};

// It learns what commands do from each step that a search has it imagine.
//
// Two things that it may learn call for a new search, and it counts them as `insights`: a way to
// every fact of the goal, and that one of them takes a gamble.
class GoalProblem {
 public:
  using State = std::shared_ptr<Imagined>;
  using Key = FactSet;

  GoalProblem(const Query& query, const Costs& costs, Imagination& imagination);

  int insights() const { return knows_ways_ + needs_gamble_; }
  // The root of a new search, to which every step is new again.
  State start();
  // The state that an action leads to, or null if it has proved too risky. `facts` are the
  // belief's.
  State after(const Imagined& before, int64_t action, double cost, BeliefPtr belief, FactSet facts);

  const Key& key(const State& state) const { return state->facts; }
  bool is_solved(const State& state) const { return query_.is_met(state->goal, state->facts); }
  Options options(const State& state);
  double delay(const State& state, int64_t action) const;
  void take(const State& state, int64_t action);

 private:
  // What the search has met of one command.
  struct Met {
    Command command;
    bool was_likely = false;
  };

  void learn(const Imagined& before, int64_t action, double cost, const FactSet& facts);
  bool has_ways(const FactSet& goal) const;
  void describe(Imagined& state);
  void meet_commands(Imagined& state);
  std::vector<bool> relevant_commands(const Imagined& state) const;
  void look_for_gambles(const Imagined& state, const std::vector<Outcome>& outcomes,
                        const std::vector<bool>& is_relevant);
  Novelty::Key effect_of(const Imagined& state, int64_t action) const;

  const Query& query_;
  const Costs& costs_;
  Imagination& imagination_;
  Effects& effects_;
  const Symbols& symbols_;
  const State root_;
  Endings endings_;
  Novelty novelty_;
  std::set<std::array<Word, 3>> goal_kinds_;
  std::map<Index, Met> met_;
  FactSet noted_facts_;
  std::map<Index, int64_t> rooms_;
  std::map<FactSet, int64_t> wholes_;
  std::set<Command> gambles_;  // those that it has imagined
  // Its estimates mean something from the start, so a plan that lowers them is of use.
  bool is_guided_;
  bool knows_ways_, needs_gamble_ = false;
};

}  // namespace ootd::plans
