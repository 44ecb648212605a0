// What the tree asks of the native model: the twin of ootd/planning/expansion.py, with the
// objectives and the penalties that it uses.
#pragma once

#include <array>
#include <map>
#include <string_view>
#include <unordered_map>

#include "mcts/expansion.h"
#include "model/play.h"

namespace ootd::model {

using Digest = uint64_t;
using Outcome = std::array<float, 4>;  // reward, won, lost, reveals

Digest digest(std::string_view bytes);

struct Wishes {
  float winning_bonus, losing_penalty, discovery_bonus, repeat_penalty, most_risk, discount;
  bool has_q, exploring;
};

// What follows from a belief alone.
struct Sight {
  Triples edges, commands;
  std::vector<Outcome> outcomes;
  std::vector<float> chances;  // or none
  std::vector<float> estimates, penalties;
};

// What an episode has tried.
struct Repeats {
  std::unordered_map<Digest, std::map<Edge, float>> in_state;
  std::unordered_map<Digest, Triples> fruitless;
  std::map<Index, std::map<int64_t, float>> in_room;
};

struct Game {
  std::shared_ptr<const Grammar> grammar;
  Index slots;
  Repeats repeats;
};

struct Node {
  std::shared_ptr<const Sight> sight;
  int64_t seat;
  bool counts_repeats;
  std::vector<float> penalties;  // with those of repeats
  std::vector<Digest> trail;     // of the states on the way to it, and last its own
};

struct Networks {
  Tape &dynamics, &heads;
  float min_scale;
  Offering offering;
};

class Expander {
 public:
  explicit Expander(const Wishes& wishes) : wishes_(wishes) {}

  // Numbers the belief of a seat's game. The sight needs neither estimates nor penalties yet.
  int64_t add_root(int64_t seat, Game game, Sight sight, const float* values);
  // Its commands' values before any search.
  std::vector<double> start(int64_t state) const;
  bool agree(int64_t imagined, int64_t real) const;
  // Before each search: drops the other states, and the sights that the last search did not use.
  void keep(const Index& states);
  mcts::Expansion expand(const mcts::Request& request, const Networks& networks);

  // All that a copy needs.
  std::unordered_map<int64_t, Node> nodes;
  int64_t numbered = 0;

 private:
  struct Leaf;

  void weigh(Sight& sight, const float* values) const;
  Node node(std::shared_ptr<const Sight> sight, int64_t seat, bool counts_repeats,
            std::vector<Digest> trail) const;
  void imagine(const std::vector<const Leaf*>& leaves, const Networks& networks);
  float gain(const Outcome& outcome) const;
  float earned(const Outcome& outcome) const;

  const Wishes wishes_;
  std::map<int64_t, Game> games_;
  // Null for a step that changes nothing.
  std::unordered_map<Digest, std::shared_ptr<const Sight>> sights_, earlier_sights_;
};

}  // namespace ootd::model
