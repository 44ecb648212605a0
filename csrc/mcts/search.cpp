#include "mcts/search.h"

#include <algorithm>

namespace ootd::mcts {
namespace {

constexpr int64_t kDescentsPerPoll = 4096;

// The descents that wait for the model. It lifts their virtual losses however the round ends.
class Round {
 public:
  Round() = default;
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { clear(); }

  const Request& request() const { return request_; }

  // Descends once, and says whether that made a simulation. A descent that meets an edge already in
  // the request makes none, but its virtual loss steers the later ones elsewhere. So a tree's
  // last descent of a round needs no virtual loss.
  bool select(const Root& root, bool is_last) {
    Tree& tree = *root.tree;
    const Step last = tree.select(root.penalties);
    const Edge& edge = tree.edges()[last.edge];
    if (edge.child != kNone) {
      tree.back_up(last);
      return true;
    }
    const bool requested = edge.pending == 0;
    descents_.push_back({&tree, last, requested, !is_last});
    if (!is_last) tree.add_pending(last, 1);
    if (requested) {
      const Node& parent = tree.nodes()[last.node];
      request_.parents.push_back(parent.state);
      request_.actions.push_back(last.edge - parent.first_edge);
    }
    return requested;
  }

  void expand_and_back_up(const Expansion& expansion) {
    validate(expansion, request_.parents.size());
    const double* action_values = expansion.action_values.data();
    size_t row = 0;
    for (const auto& [tree, last, requested, is_pending] : descents_) {
      if (!requested) continue;
      tree->expand(last, {expansion.states[row], expansion.rewards[row], expansion.ended[row] != 0,
                          expansion.values[row], expansion.action_counts[row], action_values});
      tree->back_up(last);
      action_values += expansion.action_counts[row++];
    }
    clear();
  }

 private:
  struct Descent {
    Tree* tree;
    Step last;
    bool requested, is_pending;
  };

  void clear() {
    for (const Descent& descent : descents_) {
      if (descent.is_pending) descent.tree->add_pending(descent.last, -1);
    }
    descents_.clear();
    request_.parents.clear();
    request_.actions.clear();
  }

  std::vector<Descent> descents_;
  Request request_;  // a row for each descent that is `requested`, in their order
};

}  // namespace

void search(const std::vector<Root>& roots, const Model& model, const std::function<void()>& poll) {
  std::vector<int64_t> remaining;  // [roots] simulations
  for (const Root& root : roots) {
    const bool has_actions = root.tree->nodes()[kRoot].edge_count > 0;
    remaining.push_back(has_actions ? root.tree->settings().simulations : 0);
    root.tree->reserve(remaining.back());
  }

  Round round;
  int64_t descents = 0;
  // A tree's first descent in a round meets nothing pending, so each round makes progress.
  while (std::any_of(remaining.begin(), remaining.end(), [](int64_t left) { return left > 0; })) {
    for (size_t index = 0; index < roots.size(); ++index) {
      const int64_t tries = std::min(roots[index].tree->settings().leaves, remaining[index]);
      for (int64_t attempt = 0; attempt < tries; ++attempt) {
        if (round.select(roots[index], attempt == tries - 1)) --remaining[index];
        if (++descents % kDescentsPerPoll == 0) poll();
      }
    }
    if (!round.request().parents.empty()) round.expand_and_back_up(model(round.request()));
  }
}

}  // namespace ootd::mcts
