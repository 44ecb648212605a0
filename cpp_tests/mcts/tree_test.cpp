#include "mcts/tree.h"

#include "check.h"
#include "settings.h"

using namespace ootd::mcts;

namespace {

// State 0 leads to state 1, which forks into an ending (2) and a state without actions (3).
Tree fork_tree(Backup backup) {
  const double action_values[] = {4, 1.5};
  Tree tree(0, {1, -5}, greedy_settings(backup), 0);
  for (const Outcome& outcome :
       {Outcome{1, 1, false, 2, 2, action_values}, Outcome{2, -2, true, 100, 2, action_values},
        Outcome{3, 2, false, 4, 0, nullptr}}) {
    const Step last = tree.select({});
    tree.expand(last, outcome);
    tree.back_up(last);
  }
  return tree;
}

void backups_match_a_hand_computed_tree() {
  CHECK_NEAR(fork_tree(Backup::kMean).edges()[0].value, (2.0 + 0 + 3) / 3, 1e-12);
  CHECK_NEAR(fork_tree(Backup::kMax).edges()[0].value, 1 + (2 + 4 / 2.0) / 2, 1e-12);
  CHECK_NEAR(fork_tree(Backup::kSarsa).edges()[0].value, 1 + (1 + 0 + 0.875) / 2, 1e-12);
}

void virtual_loss_and_penalties_divert_selection() {
  Tree tree(0, {0.5, 0}, greedy_settings(Backup::kMean), 0);
  const Step first = tree.select({});
  CHECK(first.edge == 0);
  tree.add_pending(first, 1);
  CHECK(tree.select({}).edge == 1);
  tree.add_pending(first, -1);
  CHECK(tree.select({}).edge == 0);
  CHECK(tree.select({1, 0}).edge == 1);
}

void move_keeps_only_the_subtree() {
  Tree tree = fork_tree(Backup::kMean);
  CHECK(!tree.move(1));
  CHECK(tree.move(0));
  CHECK(tree.nodes().size() == 3 && tree.edges().size() == 2);
  CHECK(tree.child(0) == 2 && tree.child(1) == 3);
  CHECK(!tree.move(0));
  tree.back_up(tree.select({}));
  CHECK(tree.edges()[0].visits == 1 && tree.edges()[1].visits == 2);
}

}  // namespace

int main() {
  backups_match_a_hand_computed_tree();
  virtual_loss_and_penalties_divert_selection();
  move_keeps_only_the_subtree();
}
