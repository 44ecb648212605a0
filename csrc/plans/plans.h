// Plans, found by searching a world model's imagination. Start reading here.
#pragma once

#include "plans/shortcuts.h"

namespace ootd::plans {

// Each query may have `budget` steps imagined. Their steps are imagined together, in rounds, and
// `poll` hears of each round's number of steps. A plan is empty if its target is reached.
std::vector<std::optional<Plan>> find_plans(const std::vector<Query>& queries, const Costs& costs,
                                            int64_t budget, Imagination& imagination,
                                            const std::function<void(int64_t)>& poll);

}  // namespace ootd::plans
