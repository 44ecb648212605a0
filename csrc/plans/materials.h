// The counts in a relaxed plan: what its steps use up, and the steps that must first supply it.
#pragma once

#include <set>

#include "plans/effects.h"

namespace ootd::plans {

// A bill of materials. Whatever a step yields beyond its demand is there for the next.
class Bill {
 public:
  // `unknown_way` is as in `Costs`.
  Bill(const FactSet& facts, const Effects& effects, double unknown_way);

  bool has(const Effect* effect) const;
  bool can_play(const Effect& effect) const;
  // With the steps that supply it.
  void add(const Effect& effect, int64_t times = 1);
  // Adds the steps that bring counts to these values. Gives the moves that none accounts for.
  //
  // Without such a step, a count takes a move for each unit that it is off. A thing that has no
  // count of the wanted relation may have one of the opposite, so its others count as well.
  double reach(const Counts& wanted);

  std::vector<std::pair<const Effect*, int64_t>> steps;  // and how often the plan has each
  std::set<Quantity> lacking;  // those that it uses up, and that no known step supplies

 private:
  // The fewest moves in which one more can be had, and any step that yields it.
  struct Source {
    double moves;
    const Effect* effect;
  };

  void supply(const Quantity& quantity, int64_t amount);
  // Whether some known step takes it down, and not too far.
  bool lower(const Quantity& quantity, int64_t amount);
  Source source(const Quantity& quantity);
  double moves(const Effect& effect);

  const FactSet& facts_;
  const Effects& effects_;
  const double unknown_way_;
  const Counts counts_;
  Counts left_;
  std::map<Quantity, Source> sources_;
  std::set<Quantity> on_way_;  // those that the step being added is to supply
};

}  // namespace ootd::plans
