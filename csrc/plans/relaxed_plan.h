// The usual heuristic. `relaxed_plan`, in ootd/planning/heuristics.py, explains it.
#pragma once

#include "plans/effects.h"

namespace ootd::plans {

struct Estimate {
  double moves;
  std::vector<Command> helpful;

  bool helps(Command command) const {
    return std::find(helpful.begin(), helpful.end(), command) != helpful.end();
  }
};

// `unknown_way` is as in `Costs`.
Estimate relaxed_plan(const FactSet& facts, const FactSet& goal, const Effects& effects,
                      double unknown_way);

}  // namespace ootd::plans
