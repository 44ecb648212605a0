// Best-first search for a route, pruned by novelty: many roots, one batched model.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "routes/states.h"

namespace ootd::routes {

using Model = std::function<States(const Request&)>;

struct Settings {
  int64_t budget;  // the most steps that are imagined for each root
  int64_t leaves;  // the most that each root asks for at once
};

struct Route {
  std::vector<int64_t> states;   // from the root on. If it is `reached`, one more than the actions
  std::vector<int64_t> actions;  // the position of each among its state's actions
};

// For each root, a route to a state that is `reached` or, failing that, the cheapest that ends at a
// price. docs/goals.md says in which order steps are imagined.
std::vector<std::optional<Route>> search(const States& roots, const Model& model,
                                         const Settings& settings);

}  // namespace ootd::routes
