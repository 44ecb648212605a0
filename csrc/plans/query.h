// One request for a plan. ootd/planning/queries.py makes it.
#pragma once

#include <functional>

#include "plans/relaxed_plan.h"
#include "plans/target.h"

namespace ootd::plans {

// The work that stays with the caller, which knows the words. An empty function has none to do.
struct Caller {
  // The goal as facts about things, where these facts hold. Without it, that never changes.
  std::function<FactSet(const FactSet&)> wanted;
  // In place of `relaxed_plan`.
  std::function<Estimate(const FactSet& facts, const FactSet& goal)> heuristic;
  // Numbers the commands. This one is never empty.
  std::function<std::vector<Command>(const Commands&)> spell;
  // These may declare effects. They hear of each fact, and of each likely command, once.
  std::function<void(const FactSet&)> note_facts;
  std::function<void(const Commands&)> note_commands;
};

struct Query {
  Target target;
  FactSet goal;    // about things, at the root
  FactSet avoids;  // as in the Python Target
  BeliefPtr root;  // with scores
  // The root's, which heads that foresee none leave to the dynamics.
  std::vector<Outcome> outcomes;
  std::shared_ptr<Effects> effects;
  Caller caller;

  // Of the world.
  std::vector<Word> relations;  // in the order of an edge's
  Word place;
  int64_t numbers;            // the rows from 1 up to this are counts
  bool foresees_discoveries;  // as in the Python Scores

  // Of the episode.
  Tried tried;
  std::set<Index> rooms;         // those that the player has been in
  std::vector<FactSet> visited;  // without their fixed facts, if the player has no place

  bool misses;                     // the goal has names that have not been seen
  std::vector<bool> is_missing;    // by row
  std::vector<bool> is_ruled_out;  // by row, or empty if the target rules none out
  std::vector<float> finds;        // by row, the relative chance of finding a missing thing there
  bool may_end_for_prize;

  bool has_place() const { return tried.has_place; }
  FactSet facts_of(const Belief& belief) const;
  // Where the player is.
  Index room_of(const Belief& belief) const;
  FactSet wanted(const FactSet& facts) const { return caller.wanted ? caller.wanted(facts) : goal; }
  bool is_met(const FactSet& wanted, const FactSet& facts) const {
    return target.suffices && wanted.is_within(facts) && (avoids & facts).empty();
  }
};

// Whether a command names any of the rows that are `chosen`.
bool names_any(const Commands& commands, int64_t command, const std::vector<bool>& chosen);
inline bool is_bare(const Commands& commands, int64_t command) {
  return commands.object(command, 0) == 0;
}

}  // namespace ootd::plans
