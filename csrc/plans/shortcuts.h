// Leaving out the steps that a plan does not need.
#pragma once

#include "plans/query.h"

namespace ootd::plans {

struct Plan {
  std::vector<Choice> steps;
  BeliefPtr end;  // null if the last step has not been imagined
};

// For a plan that reaches its goal. A greedy search may cook what only had to be carried.
//
// Each step is left out in turn, with the later ones that then cost over a move more (Nakhost and
// Müller, 2010).
Plan shortened(Plan plan, const Query& query, const Costs& costs, Imagination& imagination);

}  // namespace ootd::plans
