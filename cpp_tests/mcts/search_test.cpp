#include "mcts/search.h"

#include <set>
#include <stdexcept>
#include <utility>

#include "check.h"
#include "settings.h"

using namespace ootd::mcts;

namespace {

// Numbers its states from 10 and fails the test if an edge is asked about twice.
struct RandomModel {
  Expansion operator()(const Request& request) {
    Expansion expansion;
    for (size_t row = 0; row < request.parents.size(); ++row) {
      CHECK(asked.emplace(request.parents[row], request.actions[row]).second);
      expansion.states.push_back(next_state++);
      expansion.rewards.push_back(random.below(3) - 1);
      expansion.ended.push_back(random.below(8) == 0);
      expansion.values.push_back(random.below(2));
      expansion.action_counts.push_back(random.below(5));
      expansion.action_values.resize(expansion.action_values.size() + expansion.action_counts[row]);
    }
    return expansion;
  }

  Random random;
  int64_t next_state = 10;
  std::set<std::pair<int64_t, int64_t>> asked{};
};

void check_at_rest(const Tree& tree) {
  for (const Node& node : tree.nodes()) {
    int64_t visits = 0;
    for (int64_t index = node.first_edge; index < node.first_edge + node.edge_count; ++index) {
      const Edge& edge = tree.edges()[index];
      CHECK(edge.pending == 0);
      CHECK((edge.visits == 0) == (edge.child == kNone));
      CHECK(edge.child == kNone || tree.nodes()[edge.child].parent.edge == index);
      visits += edge.visits;
    }
    CHECK(node.playouts == visits);
  }
}

void every_simulation_is_run_across_moves(Backup backup, uint64_t seed) {
  Settings settings = greedy_settings(backup);
  settings.exploration = 1;
  settings.normalise = seed % 2;
  Tree tree(0, {0, 0, 0}, settings, seed);
  RandomModel model{Random(seed)};
  do {
    const int64_t before = tree.nodes()[kRoot].playouts;
    search({{&tree, {}}}, std::ref(model));
    check_at_rest(tree);
    CHECK(tree.nodes()[kRoot].playouts == before + settings.simulations);
  } while (tree.move(0) && tree.nodes()[kRoot].edge_count > 0);
}

void a_malformed_answer_leaves_no_virtual_loss() {
  Tree first(0, {0, 0, 0}, greedy_settings(Backup::kMean), 0);
  Tree second(1, {0, 0}, greedy_settings(Backup::kMax), 1);
  RandomModel model{Random(0)};
  int rounds = 0;
  bool refused = false;
  try {
    search({{&first, {}}, {&second, {}}},
           [&](const Request& request) { return ++rounds < 2 ? model(request) : Expansion{}; });
  } catch (const std::invalid_argument&) {
    refused = true;
  }
  CHECK(refused);
  check_at_rest(first);
  check_at_rest(second);
}

}  // namespace

int main() {
  for (const Backup backup : {Backup::kMean, Backup::kSarsa, Backup::kMax}) {
    for (uint64_t seed = 0; seed < 50; ++seed) every_simulation_is_run_across_moves(backup, seed);
  }
  a_malformed_answer_leaves_no_virtual_loss();
}
