#include "mcts/tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

namespace ootd::mcts {
namespace {

constexpr Step kNoParent{kNone, kNone};
constexpr double kLowest = -std::numeric_limits<double>::infinity();

// Scales to 0..1. Equal numbers all become 0.
void normalise(std::vector<double>& numbers) {
  const auto [lowest, highest] = std::minmax_element(numbers.begin(), numbers.end());
  const double low = *lowest;
  const double span = *highest - low;
  for (double& number : numbers) number = span > 0 ? (number - low) / span : 0;
}

// The position of the largest score, drawn at random among equals.
int64_t argmax(const std::vector<double>& scores, Random& random) {
  size_t best = 0;
  int64_t ties = 1;
  for (size_t index = 1; index < scores.size(); ++index) {
    if (scores[index] > scores[best]) {
      best = index;
      ties = 1;
    } else if (scores[index] == scores[best]) {
      ++ties;
    }
  }
  const double top = scores[best];
  for (int64_t skips = ties > 1 ? random.below(ties) : 0; skips > 0;) {
    if (scores[++best] == top) --skips;
  }
  return static_cast<int64_t>(best);
}

double exact_growth(double playouts) { return std::sqrt(std::log(std::max(playouts, 1.0))); }

const auto kGrowths = [] {
  std::array<double, 1024> values;
  for (size_t count = 0; count < values.size(); ++count) values[count] = exact_growth(count);
  return values;
}();

// sqrt(log(playouts)), of which a descent needs one at each node.
double growth(int64_t playouts) {
  return size_t(playouts) < kGrowths.size() ? kGrowths[playouts] : exact_growth(playouts);
}

}  // namespace

Tree::Tree(int64_t state, const std::vector<double>& action_values, const Settings& settings,
           uint64_t seed)
    : settings_(settings), random_(seed) {
  require_finite("action_values", action_values, 0, action_values.size());
  edges_.assign(action_values.begin(), action_values.end());
  nodes_.push_back({state, kNoParent, 0, 0, false, 0, static_cast<int64_t>(edges_.size()), 0});
}

Tree::Tree(const Settings& settings, Random random, std::vector<Node> nodes,
           std::vector<Edge> edges)
    : settings_(settings), random_(random), nodes_(std::move(nodes)), edges_(std::move(edges)) {
  for (Node& node : nodes_) {
    for (int32_t action = 0; action < node.edge_count; ++action) {
      const Edge& edge = edges_.at(node.first_edge + action);
      if (edge.visits + edge.pending > 0) list_first(node, action);
    }
  }
}

Step Tree::select(const std::vector<double>& penalties) {
  // While it agrees with the last descent, it takes each node from that one's path. So a step's
  // loads need not wait for those of the step before.
  size_t depth = 0;
  const double* at_root = penalties.empty() ? nullptr : penalties.data();
  Step step{kRoot, choose_edge(nodes_[kRoot], at_root)};
  while (depth + 1 < path_.size() && step.edge == path_[depth].edge) {
    const int64_t node = path_[++depth].node;
    step = {node, choose_edge(nodes_[node], nullptr)};
  }
  path_.resize(depth);
  path_.push_back(step);
  while (int64_t(path_.size()) < settings_.max_depth) {
    const int64_t child = edges_[step.edge].child;
    if (child == kNone || nodes_[child].edge_count == 0) break;
    step = {child, choose_edge(nodes_[child], nullptr)};
    path_.push_back(step);
  }
  return step;
}

// Eq. 2, with the node's own playouts for i - 1.
inline int64_t Tree::choose_edge(Node& node, const double* penalties) {
  const double bonus = settings_.exploration * growth(node.playouts);
  const bool is_plain = !penalties && !settings_.normalise;
  if (node.best_unlisted == kUnknown) rank_unlisted(node);
  if (!(is_plain && keeps_lead(node, bonus))) {
    const int64_t leader = is_plain ? clear_leader(node, bonus) : kNone;
    list_first(node, leader == kNone ? best_action(node, penalties, bonus) : leader);
  }
  return node.first_edge + node.first_listed;
}

// A pending descent counts as a visit that returned virtual_loss less than the edge's value.
double Tree::score(const Edge& edge, double value, double bonus) const {
  const auto count = static_cast<double>(edge.visits + edge.pending);
  if (edge.pending > 0) value -= settings_.virtual_loss * edge.pending / count;
  return value + bonus / (count + 1);
}

// Whether the action that was chosen last is sure to score above all others, as it mostly is.
inline bool Tree::keeps_lead(const Node& node, double bonus) const {
  if (node.first_listed == kNone) return false;
  const Edge& last = edges_[node.first_edge + node.first_listed];
  const double listed = node.rival_value + bonus / static_cast<double>(node.rival_visits + 1);
  return score(last, last.value, bonus) > std::max(listed, node.best_value + bonus);
}

// The action that has a higher score than all others, or kNone.
int64_t Tree::clear_leader(const Node& node, double bonus) const {
  const Edge* edges = &edges_[node.first_edge];
  double top = node.best_value + bonus;
  int64_t leader = top > node.second_value + bonus ? node.best_unlisted : kNone;
  for (int64_t action = node.first_listed; action != kNone; action = edges[action].next_listed) {
    const double own = score(edges[action], edges[action].value, bonus);
    leader = own > top ? action : own == top ? kNone : leader;
    top = std::max(top, own);
  }
  return leader;
}

int64_t Tree::best_action(const Node& node, const double* penalties, double bonus) {
  const Edge* edges = &edges_[node.first_edge];
  scores_.resize(node.edge_count);
  for (int64_t action = 0; action < node.edge_count; ++action) {
    scores_[action] = edges[action].value - (penalties ? penalties[action] : 0);
  }
  if (settings_.normalise) normalise(scores_);
  for (int64_t action = 0; action < node.edge_count; ++action) {
    scores_[action] = score(edges[action], scores_[action], bonus);
  }
  return argmax(scores_, random_);
}

void Tree::list_first(Node& node, int32_t action) {
  Edge* edges = &edges_[node.first_edge];
  if (edges[action].next_listed == kUnknown) {
    node.best_unlisted = kUnknown;
  } else {
    int32_t* link = &node.first_listed;
    while (*link != action) link = &edges[*link].next_listed;
    *link = edges[action].next_listed;
  }
  edges[action].next_listed = std::exchange(node.first_listed, action);
  node.rival_value = kLowest;
  node.rival_visits = node.playouts;
  for (int32_t at = edges[action].next_listed; at != kNone; at = edges[at].next_listed) {
    node.rival_value = std::max(node.rival_value, edges[at].value);
    node.rival_visits = std::min(node.rival_visits, edges[at].visits);
  }
}

void Tree::rank_unlisted(Node& node) {
  const Edge* edges = &edges_[node.first_edge];
  double best = kLowest, second = kLowest;
  int32_t place = kNone;
  for (int32_t action = 0; action < node.edge_count; ++action) {
    const double values[] = {kLowest, edges[action].value};  // a choice that needs no branch
    const double value = values[edges[action].next_listed == kUnknown];
    place += (value > best) * (action - place);
    second = std::max(second, std::min(best, value));
    best = std::max(best, value);
  }
  node.best_unlisted = place;
  node.best_value = best;
  node.second_value = second;
}

void Tree::reserve(int64_t nodes) {
  if (nodes_.size() > 1) return;  // or each of many short searches would copy the tree
  constexpr int64_t kMostEdges = 1 << 14;
  nodes = std::min(nodes, kMostEdges / (1 + nodes_[kRoot].edge_count));
  nodes_.reserve(1 + nodes);
  edges_.reserve((1 + nodes) * edges_.size());
}

void Tree::add_pending(Step last, int64_t count) {
  for (Step step = last; step.node != kNone; step = nodes_[step.node].parent) {
    edges_[step.edge].pending += count;
    nodes_[step.node].playouts += count;
  }
}

void Tree::expand(Step last, const Outcome& outcome) {
  const auto first_edge = static_cast<int64_t>(edges_.size());
  const int64_t edge_count = outcome.ended ? 0 : outcome.action_count;
  const double value = outcome.ended ? 0 : outcome.value;
  edges_.insert(edges_.end(), outcome.action_values, outcome.action_values + edge_count);
  nodes_.push_back(
      {outcome.state, last, outcome.reward, value, outcome.ended, first_edge, edge_count, 0});
  edges_[last.edge].child = static_cast<int64_t>(nodes_.size()) - 1;
}

void Tree::back_up(Step last) {
  double future = nodes_[edges_[last.edge].child].value;  // worth of what follows the current edge
  double trace = 0;                                       // Sarsa's decayed sum of errors
  for (Step step = last; step.node != kNone; step = nodes_[step.node].parent) {
    Node& node = nodes_[step.node];
    Edge& edge = edges_[step.edge];
    const double target = nodes_[edge.child].reward + settings_.discount * future;
    ++edge.visits;
    ++node.playouts;
    switch (settings_.backup) {
      case Backup::kMean:
        edge.value = (edge.value * (edge.visits - 1) + target) / edge.visits;
        future = target;
        break;
      case Backup::kSarsa:
        trace = settings_.trace_decay * settings_.discount * trace + (target - edge.value);
        future = edge.value;
        edge.value += settings_.step_size * trace;
        break;
      case Backup::kMax:
        edge.value = target;
        future = best_value(node);
        break;
    }
    if (step.edge != node.first_edge + node.first_listed) {
      node.rival_value = std::max(node.rival_value, edge.value);
    }
  }
}

double Tree::best_value(const Node& node) const {
  const Edge* edges = &edges_[node.first_edge];
  double best = edges[0].value;
  for (int64_t action = 1; action < node.edge_count; ++action) {
    best = std::max(best, edges[action].value);
  }
  return best;
}

bool Tree::move(int64_t action) {
  const int64_t root = root_edge(action).child;
  if (root == kNone || nodes_[root].ended) return false;

  // Breadth-first copy: `nodes` is also the queue, and a node's first_edge points into the old
  // array until its turn comes.
  std::vector<Node> nodes{nodes_[root]};
  std::vector<Edge> edges;
  nodes[kRoot].parent = kNoParent;
  for (int64_t node = 0; node < static_cast<int64_t>(nodes.size()); ++node) {
    const int64_t old_first = std::exchange(nodes[node].first_edge, edges.size());
    for (int64_t offset = 0; offset < nodes[node].edge_count; ++offset) {
      Edge edge = edges_[old_first + offset];
      if (edge.child != kNone) {
        nodes.push_back(nodes_[edge.child]);
        nodes.back().parent = {node, static_cast<int64_t>(edges.size())};
        edge.child = static_cast<int64_t>(nodes.size()) - 1;
      }
      edges.push_back(edge);
    }
  }
  nodes_ = std::move(nodes);
  edges_ = std::move(edges);
  path_.clear();
  return true;
}

std::optional<int64_t> Tree::child(int64_t action) const {
  const int64_t node = root_edge(action).child;
  if (node == kNone) return std::nullopt;
  return nodes_[node].state;
}

const Edge& Tree::root_edge(int64_t action) const {
  const Node& root = nodes_[kRoot];
  if (action < 0 || action >= root.edge_count) {
    throw std::out_of_range("action " + std::to_string(action) + " is out of range: the root has " +
                            std::to_string(root.edge_count) + " actions");
  }
  return edges_[root.first_edge + action];
}

}  // namespace ootd::mcts
