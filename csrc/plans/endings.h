// The steps with which a plan may end short of its goal, and the price of each: one that should
// bring the target's prize, or one that may reveal something.
#pragma once

#include "plans/query.h"

namespace ootd::plans {

class Endings {
 public:
  Endings(const Query& query, const Costs& costs, Imagination& imagination)
      : query_(query), costs_(costs), imagination_(imagination) {}

  // It seeks a thing, and no fact says where the player has been. So a command that names nothing
  // may reveal it whenever it leads to a state that is new to the episode.
  bool looks_around() const { return seeks() && !query_.has_place(); }
  // For each command: while it looks around, whether that gives no new point of view.
  std::vector<bool> leads_back(const BeliefPtr& belief) const;
  // For each command. Exploring `is_idle` if the goal should be within reach without it.
  std::vector<double> prices(const Belief& belief, const std::vector<Outcome>& outcomes,
                             bool is_idle);

 private:
  bool seeks() const {
    return query_.target.explores && query_.misses && query_.foresees_discoveries;
  }
  bool recalls(const FactSet& facts) const;
  double discovery(const Scores& scores, int64_t choice, float reveals);
  bool may_bring_prize(const Commands& commands, int64_t choice, const Outcome& outcome) const;

  const Query& query_;
  const Costs& costs_;
  Imagination& imagination_;
  std::map<Index, float> first_chances_;  // of revealing, by command
};

}  // namespace ootd::plans
