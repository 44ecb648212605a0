// The search loop: many trees, one batched model.
#pragma once

#include <functional>
#include <vector>

#include "mcts/expansion.h"
#include "mcts/tree.h"

namespace ootd::mcts {

using Model = std::function<Expansion(const Request&)>;

struct Root {
  Tree* tree;
  std::vector<double> penalties;  // [root actions] taken off their values in selection; or empty
};

// Runs settings().simulations simulations in each tree; the trees must be distinct. `poll` is
// called every few thousand descents and may throw to stop a search that no longer calls the model.
// After any exception the trees keep their finished simulations and hold no virtual loss.
void search(
    const std::vector<Root>& roots, const Model& model, const std::function<void()>& poll = [] {});

}  // namespace ootd::mcts
