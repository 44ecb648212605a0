// One search tree (section 2.4 of the OOTD paper). States are indices that the caller gives
// meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "mcts/expansion.h"
#include "mcts/random.h"

namespace ootd::mcts {

enum class Backup { kMean, kSarsa, kMax };

// Described, given defaults and validated by ootd.planning.SearchSettings.
struct Settings {
  int64_t simulations;
  int64_t leaves;
  double exploration;
  double discount;
  double virtual_loss;
  int64_t max_depth;
  Backup backup;
  double trace_decay;
  double step_size;
  bool normalise;
};

constexpr int64_t kNone = -1;
constexpr int64_t kUnknown = -2;
constexpr int64_t kRoot = 0;

// An edge together with the node that it leaves.
struct Step {
  int64_t node;
  int64_t edge;
};

struct Node {
  int64_t state;
  Step parent;    // {kNone, kNone} at the root
  double reward;  // earned on the way here
  double value;   // the model's estimate of what follows; 0 after an ending
  bool ended;
  int64_t first_edge;
  int64_t edge_count;  // 0 after an ending
  int64_t playouts;    // visits and pending descents, over all its edges
  // Few of a node's edges are ever chosen, and the rest differ only in value. So a choice looks at
  // a list of the chosen ones, and at the best of the others.
  int32_t first_listed = kNone;  // the action that was chosen last
  int32_t best_unlisted = kUnknown;
  double best_value = 0, second_value = 0;  // among the unlisted
  // No listed edge but the first has a higher value, or fewer visits.
  double rival_value = 0;
  int64_t rival_visits = 0;
};

struct Edge {
  Edge(double value, int64_t visits = 0, int64_t child = kNone, int32_t pending = 0)
      : value(value), visits(visits), child(child), pending(pending) {}

  double value;  // Q of Eq. 2
  int64_t visits;
  int64_t child;
  int32_t pending;                 // descents of this round that hold a virtual loss here
  int32_t next_listed = kUnknown;  // an action; kUnknown while it is not listed itself
};

// One row of an Expansion.
struct Outcome {
  int64_t state;
  double reward;
  bool ended;
  double value;
  int64_t action_count;
  const double* action_values;  // [action_count]
};

class Tree {
 public:
  Tree(int64_t state, const std::vector<double>& action_values, const Settings& settings,
       uint64_t seed);

  // One that goes on as the tree whose parts these are. They have no lists yet.
  Tree(const Settings& settings, Random random, std::vector<Node> nodes, std::vector<Edge> edges);

  const Settings& settings() const { return settings_; }
  const Random& random() const { return random_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Edge>& edges() const { return edges_; }

  // Follows Eq. 2 from the root, which must have an action, to the last edge of a simulation: one
  // that is not expanded, or whose child has no actions or lies at max_depth.
  // `penalties` is [root actions], or empty.
  Step select(const std::vector<double>& penalties);

  // Adds `count` virtual losses to each edge from the root to `last`; a negative count lifts them.
  void add_pending(Step last, int64_t count);

  // Gives a new tree room for so many more nodes, if they are like the root.
  void reserve(int64_t nodes);

  // Gives the edge its child.
  void expand(Step last, const Outcome& outcome);

  // Counts one visit and updates Q on each edge from `last`, which is expanded, up to the root.
  void back_up(Step last);

  // Move of Algorithm 2. False, with nothing changed, if the child is not expanded or has ended.
  bool move(int64_t action);

  // The state that a root action leads to, if it is expanded.
  std::optional<int64_t> child(int64_t action) const;

 private:
  int64_t choose_edge(Node& node, const double* penalties);
  double score(const Edge& edge, double value, double bonus) const;
  bool keeps_lead(const Node& node, double bonus) const;
  int64_t clear_leader(const Node& node, double bonus) const;
  int64_t best_action(const Node& node, const double* penalties, double bonus);
  void list_first(Node& node, int32_t action);
  void rank_unlisted(Node& node);
  double best_value(const Node& node) const;
  const Edge& root_edge(int64_t action) const;

  Settings settings_;
  Random random_;
  std::vector<Node> nodes_;     // [nodes] the root first
  std::vector<Edge> edges_;     // [edges] each node's are adjacent, in the order of its actions
  std::vector<Step> path_;      // of the last descent, which the next one mostly follows
  std::vector<double> scores_;  // [actions] scratch space of best_action
};

}  // namespace ootd::mcts
