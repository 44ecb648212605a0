// Settings whose arithmetic can be done by hand.
#pragma once

#include "mcts/tree.h"

inline ootd::mcts::Settings greedy_settings(ootd::mcts::Backup backup) {
  ootd::mcts::Settings settings{};
  settings.simulations = 50;
  settings.leaves = 4;
  settings.discount = 0.5;
  settings.virtual_loss = 1;
  settings.max_depth = 32;
  settings.backup = backup;
  settings.trace_decay = 0.5;
  settings.step_size = 0.5;
  return settings;
}
