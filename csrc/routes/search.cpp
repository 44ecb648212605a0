#include "routes/search.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <set>
#include <stdexcept>
#include <tuple>
#include <unordered_set>
#include <utility>

namespace ootd::routes {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr int64_t kNone = -1;

// An action of a state.
struct Step {
  int64_t state = kNone, action = kNone;
};

struct Node {
  Step origin;
  double cost;                                       // of the way from its root
  std::vector<std::pair<int64_t, double>> features;  // with their delays
};

// A step that waits to be imagined.
struct Entry {
  double rank;  // `base`, plus its delay for lack of novelty when that was last looked up
  Step step;
  int64_t key;  // of the action
  double base, cost;

  bool operator>(const Entry& other) const {
    return std::tie(rank, step.state, step.action) >
           std::tie(other.rank, other.step.state, other.step.action);
  }
};

// All that belongs to one root.
class Frontier {
 public:
  explicit Frontier(int64_t budget) : budget_(budget) {}

  // Takes in state `row` of `states`, whose actions begin at `first`, as the last of the `nodes`.
  void add(const std::vector<Node>& nodes, const States& states, size_t row, size_t first) {
    const auto state = static_cast<int64_t>(nodes.size()) - 1;
    const double cost = nodes.back().cost;
    if (states.reached[row] && (reached_ == kNone || cost < nodes[reached_].cost)) reached_ = state;
    if (!seen_.insert(states.keys[row]).second) return;
    for (int64_t action = 0; action < states.action_counts[row]; ++action) {
      const size_t at = first + action;
      const double paid = cost + states.costs[at], guess = paid + states.distances[row];
      if (guess + states.prices[at] < ending_rank_) {
        ending_rank_ = guess + states.prices[at];
        ending_ = {state, action};
      }
      const double base = guess + states.delays[at];
      if (base < kNever) queue_.push({base, {state, action}, states.actions[at], base, paid});
    }
  }

  // The next step to imagine, unless none could lead to a better route than it has.
  std::optional<Entry> next(const std::vector<Node>& nodes) {
    while (reached_ == kNone && budget_ > 0 && !queue_.empty() &&
           queue_.top().rank < ending_rank_) {
      Entry entry = queue_.top();
      queue_.pop();
      const auto& features = nodes[entry.step.state].features;
      double delay = kNever;
      for (const auto& [feature, own] : features) {
        if (own < delay && !tried_.count({feature, entry.key})) delay = own;
      }
      if (entry.base + delay > entry.rank) {
        entry.rank = entry.base + delay;
        if (delay < kNever) queue_.push(entry);
        continue;
      }
      for (const auto& feature : features) tried_.insert({feature.first, entry.key});
      --budget_;
      return entry;
    }
    return std::nullopt;
  }

  std::optional<Route> route(const std::vector<Node>& nodes) const {
    if (reached_ == kNone && ending_.state == kNone) return std::nullopt;
    Route route;
    Step step = reached_ == kNone ? ending_ : Step{reached_, kNone};
    for (; step.state != kNone; step = nodes[step.state].origin) {
      route.states.push_back(step.state);
      if (step.action != kNone) route.actions.push_back(step.action);
    }
    std::reverse(route.states.begin(), route.states.end());
    std::reverse(route.actions.begin(), route.actions.end());
    return route;
  }

 private:
  int64_t budget_, reached_ = kNone;
  Step ending_;
  double ending_rank_ = kNever;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::unordered_set<int64_t> seen_;             // keys of states
  std::set<std::pair<int64_t, int64_t>> tried_;  // a feature, and the key of an action
};

// How a state that is about to be described came about.
struct Arrival {
  size_t root;
  Step origin;
  double cost;
};

void take_in(const States& states, const std::vector<Arrival>& arrivals, std::vector<Node>& nodes,
             std::vector<Frontier>& frontiers) {
  validate(states, arrivals.size());
  size_t feature = 0, action = 0;
  for (size_t row = 0; row < arrivals.size(); ++row) {
    nodes.push_back({arrivals[row].origin, arrivals[row].cost, {}});
    for (int64_t left = states.feature_counts[row]; left > 0; --left, ++feature) {
      nodes.back().features.emplace_back(states.features[feature], states.feature_delays[feature]);
    }
    frontiers[arrivals[row].root].add(nodes, states, row, action);
    action += states.action_counts[row];
  }
}

}  // namespace

std::vector<std::optional<Route>> search(const States& roots, const Model& model,
                                         const Settings& settings) {
  if (settings.budget < 0 || settings.leaves < 1) {
    throw std::invalid_argument("budget must be 0 or more, and leaves 1 or more");
  }
  std::vector<Node> nodes;
  std::vector<Frontier> frontiers(roots.keys.size(), Frontier(settings.budget));
  std::vector<Arrival> arrivals;
  for (size_t root = 0; root < frontiers.size(); ++root) arrivals.push_back({root, {}, 0});
  take_in(roots, arrivals, nodes, frontiers);

  while (true) {
    Request request;
    arrivals.clear();
    for (size_t root = 0; root < frontiers.size(); ++root) {
      for (int64_t leaf = 0; leaf < settings.leaves; ++leaf) {
        const std::optional<Entry> entry = frontiers[root].next(nodes);
        if (!entry) break;
        request.parents.push_back(entry->step.state);
        request.actions.push_back(entry->step.action);
        arrivals.push_back({root, entry->step, entry->cost});
      }
    }
    if (arrivals.empty()) break;
    take_in(model(request), arrivals, nodes, frontiers);
  }

  std::vector<std::optional<Route>> found;
  for (const Frontier& frontier : frontiers) found.push_back(frontier.route(nodes));
  return found;
}

}  // namespace ootd::routes
