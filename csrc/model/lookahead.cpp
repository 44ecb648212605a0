#include "model/lookahead.h"

#include <algorithm>
#include <utility>

namespace ootd::model {
namespace {

enum { kReward, kWon, kLost, kReveals };
constexpr float kUnknowable = 0.2, kDoubtful = 0.18, kSure = 0.9;
constexpr float kDoubted = 4, kFruitless = 8, kRisky = 1000, kCaution = 30;

template <typename T>
Digest digest_of(const std::vector<T>& values) {
  return digest({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

float goes_on(const Outcome& own) { return (1 - own[kWon]) * (1 - own[kLost]); }

template <typename Map, typename Key>
const typename Map::mapped_type* find(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// The triples of the rows from `first` up to `last`, which then count from 0.
Triples within(const Triples& all, int64_t first, int64_t last, size_t& next) {
  const size_t start = next;
  while (next < all.size() && all[next].subject < last) ++next;
  return moved({all.begin() + start, all.begin() + next}, -first);
}

void append(Graphs& graphs, const Index& slots, const Triples& edges) {
  const Triples shifted = moved(edges, graphs.size());
  graphs.edges.insert(graphs.edges.end(), shifted.begin(), shifted.end());
  graphs.slots.insert(graphs.slots.end(), slots.begin(), slots.end());
  graphs.rows.append(slots.size());
}

}  // namespace

Digest digest(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

struct Expander::Leaf {
  const Node& parent;
  const Game& game;
  int64_t choice;
  Outcome outcome;
  std::optional<Digest> name;  // of its sight, unless its outcome ends the path
};

float Expander::gain(const Outcome& own) const {
  return own[kReward] + (wishes_.winning_bonus * own[kWon] - wishes_.losing_penalty * own[kLost]);
}

float Expander::earned(const Outcome& own) const {
  const float horizon = wishes_.has_q ? 1 : 1 / std::max(1 - wishes_.discount, 0.01f);
  return gain(own) + horizon * wishes_.discovery_bonus * own[kReveals];
}

void Expander::weigh(Sight& sight, const float* values) const {
  float sure = 0;
  for (size_t i = 0; i < sight.commands.size(); ++i) {
    const Outcome& own = sight.outcomes.at(i);
    sight.estimates.push_back(wishes_.has_q ? gain(own) + goes_on(own) * values[i] : earned(own));
    const bool is_wary = !wishes_.exploring && wishes_.most_risk < 1;
    const float risk = own[kLost] > wishes_.most_risk ? kRisky : kCaution * own[kLost];
    sight.penalties.push_back(is_wary ? risk : 0);
    if (!sight.chances.empty() && sight.chances.at(i) > kSure) {
      sure = std::max(sure, sight.estimates[i]);
    }
  }
  for (size_t i = 0; i < sight.chances.size(); ++i) {
    const float chance = sight.chances[i], lead = sight.estimates.at(i) - wishes_.discount * sure;
    sight.penalties[i] += (1 - chance) * std::max(lead, 0.0f);
    if (chance < kDoubtful) sight.penalties[i] += kDoubted;
  }
}

Node Expander::node(std::shared_ptr<const Sight> sight, int64_t seat, bool counts_repeats,
                    std::vector<Digest> trail) const {
  Node made{sight, seat, counts_repeats, sight->penalties, std::move(trail)};
  if (!counts_repeats) return made;
  const Game& game = games_.at(seat);
  Index room;
  for (const Edge& edge : sight->edges) {
    if (edge.subject > 0) break;
    if (edge.relation == game.grammar->at) room.push_back(edge.object);
  }
  const auto* by_template = find(game.repeats.in_room, room);
  const auto* exact = find(game.repeats.in_state, made.trail.back());
  const auto* fruitless = find(game.repeats.fruitless, made.trail.back());
  std::vector<float> own;
  for (const Edge& command : sight->commands) {
    const float* in_room = by_template ? find(*by_template, command.relation) : nullptr;
    const float* in_state = exact ? find(*exact, command) : nullptr;
    own.push_back(wishes_.repeat_penalty *
                  std::max(in_room ? *in_room : 0, in_state ? *in_state : 0));
    if (fruitless && std::count(fruitless->begin(), fruitless->end(), command))
      own.back() += kFruitless;
  }
  const float most = own.empty() ? 0 : *std::max_element(own.begin(), own.end());
  for (size_t i = 0; i < own.size(); ++i) {
    made.penalties[i] += !wishes_.exploring && sight->outcomes[i][kLost] > 0.5f ? most : own[i];
  }
  return made;
}

int64_t Expander::add_root(int64_t seat, Game game, Sight sight, const float* values) {
  games_[seat] = std::move(game);
  weigh(sight, values);
  const Digest state = digest_of(sight.edges);
  nodes[++numbered] = node(std::make_shared<Sight>(std::move(sight)), seat, true, {state});
  return numbered;
}

std::vector<double> Expander::start(int64_t state) const {
  const Node& own = nodes.at(state);
  std::vector<double> values;
  for (size_t i = 0; i < own.penalties.size(); ++i) {
    values.push_back(own.sight->estimates.at(i) - own.penalties[i]);
  }
  return values;
}

bool Expander::agree(int64_t imagined, int64_t real) const {
  const Node &left = nodes.at(imagined), &right = nodes.at(real);
  return left.sight->edges == right.sight->edges && left.sight->commands == right.sight->commands &&
         left.penalties == right.penalties;
}

void Expander::keep(const Index& states) {
  std::unordered_map<int64_t, Node> kept;
  for (int64_t state : states) kept.insert(nodes.extract(state));
  nodes = std::move(kept);
  earlier_sights_ = std::exchange(sights_, {});
}

// The leaves have one grammar.
void Expander::imagine(const std::vector<const Leaf*>& leaves, const Networks& networks) {
  const auto& grammar = leaves[0]->game.grammar;
  Before before;
  for (const Leaf* leaf : leaves) {
    const Sight& sight = *leaf->parent.sight;
    before.actions.push_back(moved({sight.commands[leaf->choice]}, before.graphs.size())[0]);
    append(before.graphs, leaf->game.slots, sight.edges);
  }
  before.known.assign(before.graphs.size(), 1);
  const Step step = model::imagine(networks.dynamics, *grammar, before, {}, networks.min_scale);

  Graphs changed;
  Index rows;
  std::vector<std::shared_ptr<Sight>> sights;
  for (size_t i = 0, next = 0; i < leaves.size(); ++i) {
    const int64_t first = before.graphs.rows.offsets[i], last = before.graphs.rows.offsets[i + 1];
    Triples edges = within(step.edges, first, last, next);
    if (edges == leaves[i]->parent.sight->edges) continue;
    append(changed, leaves[i]->game.slots, edges);
    for (int64_t row = first; row < last; ++row) rows.push_back(row);
    sights.push_back(std::make_shared<Sight>(Sight{std::move(edges)}));
    sights_[*leaves[i]->name] = sights.back();
  }
  if (sights.empty()) return;
  const Value states = networks.heads.take(step.states, from(rows));
  const Forecast all = forecast(networks.heads, grammar, changed, states, {}, networks.offering);
  const auto* outcomes = reinterpret_cast<const Outcome*>(all.outcomes->data);
  for (size_t i = 0, next = 0; i < sights.size(); ++i) {
    const size_t first = next;
    Sight& sight = *sights[i];
    sight.commands =
        within(all.commands, changed.rows.offsets[i], changed.rows.offsets[i + 1], next);
    sight.outcomes.assign(outcomes + first, outcomes + next);
    if (all.chances) sight.chances.assign(all.chances->data + first, all.chances->data + next);
    weigh(sight, all.values->data + first);
  }
}

mcts::Expansion Expander::expand(const mcts::Request& request, const Networks& networks) {
  std::vector<Leaf> leaves;
  leaves.reserve(request.parents.size());  // so that none moves
  std::map<const Grammar*, std::vector<const Leaf*>> unseen;
  for (size_t i = 0; i < request.parents.size(); ++i) {
    const Node& parent = nodes.at(request.parents[i]);
    const Sight& sight = *parent.sight;
    const int64_t choice = request.actions[i];
    const bool doubts = !sight.chances.empty() && sight.chances.at(choice) < kDoubtful;
    const Outcome own = doubts ? Outcome{} : sight.outcomes.at(choice);
    Leaf& leaf = leaves.emplace_back(Leaf{parent, games_.at(parent.seat), choice, own});
    if (own[kReveals] > kUnknowable || own[kWon] + own[kLost] > 0.5f) continue;
    const Game& game = leaf.game;
    leaf.name = digest_of(std::vector{parent.trail.back(), digest_of(game.slots),
                                      digest_of(game.grammar->templates.words),
                                      digest_of(Triples{sight.commands.at(choice)})});
    sights_.insert(earlier_sights_.extract(*leaf.name));
    if (sights_.try_emplace(*leaf.name).second) unseen[game.grammar.get()].push_back(&leaf);
  }
  try {
    for (const auto& [grammar, alike] : unseen) imagine(alike, networks);
  } catch (...) {
    sights_.clear();  // some are half made
    throw;
  }

  mcts::Expansion answer;
  for (const auto& [parent, game, choice, outcome, name] : leaves) {
    const auto sight = name ? sights_[*name] : nullptr;
    std::vector<Digest> trail = parent.trail;
    if (sight) trail.push_back(digest_of(sight->edges));
    const bool ended = !sight || std::count(trail.begin(), trail.end(), trail.back()) > 1;
    std::vector<double> values;
    answer.states.push_back(++numbered);
    if (!ended) {
      const bool counts_repeats = parent.counts_repeats && !(outcome[kReward] > 0.5f);
      nodes[numbered] = node(sight, parent.seat, counts_repeats, std::move(trail));
      values = start(numbered);
    }
    const double best = values.empty() ? 0 : *std::max_element(values.begin(), values.end());
    const bool is_unknowable = wishes_.has_q && outcome[kReveals] > kUnknowable;
    const float reward = is_unknowable ? parent.sight->estimates.at(choice) : earned(outcome);
    const double forfeit = wishes_.discount * (1 - goes_on(outcome)) * best;
    answer.rewards.push_back(reward - forfeit - parent.penalties.at(choice));
    answer.ended.push_back(ended);
    answer.values.push_back(best);
    answer.action_counts.push_back(values.size());
    answer.action_values.insert(answer.action_values.end(), values.begin(), values.end());
  }
  return answer;
}

}  // namespace ootd::model
