// What a plan is for, and what each command costs on the way to that.
#pragma once

#include <cmath>

#include "plans/costs.h"
#include "plans/tried.h"

namespace ootd::plans {

// ootd/planning/targets.py explains the fields.
struct Target {
  float max_risk;
  std::optional<int> prize;
  bool suffices, explores;

  // The chance that a step ends the game in failure.
  float risk(const Outcome& outcome, bool reaches_goal) const {
    return outcome[model::kLost] + (reaches_goal || prize ? 0 : outcome[model::kWon]);
  }
  bool is_too_risky(const Outcome& outcome, bool reaches_goal) const {
    return risk(outcome, reaches_goal) > max_risk;
  }

  // In moves. `chance` is that the game takes the command. One that no plan may have costs kNever.
  double step_cost(const Costs& costs, const Outcome& outcome, float chance,
                   const Tries& tries) const {
    if (is_too_risky(outcome, true) || tries.failures >= costs.max_failures ||
        tries.departures >= costs.max_departures) {
      return kNever;
    }
    const float if_taken = 1 + costs.loss * risk(outcome, true);
    const float doubt = -costs.rejection * std::log(std::max(chance, costs.long_shot));
    return if_taken + costs.repeat * tries.repeats + costs.failure * tries.failures + doubt;
  }
};

}  // namespace ootd::plans
