// Which steps are new enough to imagine, after width-based search (Lipovetzky and Geffner, 2012).
//
// An effect is imagined once, and again with each fact that the plan has changed: at once if that
// is the state of a wanted thing, and otherwise after a delay. So the search grows with the pairs
// of an effect and a fact, and not with all the states that there are.
#pragma once

#include <optional>

#include "plans/costs.h"
#include "plans/facts.h"

namespace ootd::plans {

// The facts that a plan has changed.
struct Features {
  Features() = default;
  // The player's `place` is left out, as an effect that depends on it needs it. What it carries
  // counts the same in `key in player` as in `player holds key`.
  Features(const FactSet& changes, const FactSet& goal, const Symbols& symbols, Word place);

  FactSet of_wanted, carried, others;
};

class Novelty {
 public:
  using Key = int64_t;  // equal for steps with the same effect

  explicit Novelty(const Costs& costs) : costs_(costs) {}

  // `moves_left` is given for a helpful step, which is also new at each such distance.
  double delay(Key effect, const Features& state, std::optional<double> moves_left) const;
  void note(Key effect, const Features& state, double moves_left);
  void forget() { seen_.clear(); }

 private:
  struct Seen {
    FactSet with;
    std::vector<double> at;  // whole numbers of moves

    bool is_at(double moves_left) const;
  };

  const Costs& costs_;
  std::unordered_map<Key, Seen> seen_;
};

}  // namespace ootd::plans
