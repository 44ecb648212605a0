// The twin of ootd/world/grammar.py.
#pragma once

#include "model/exclusions.h"

namespace ootd::model {

struct Grammar {
  Texts templates;
  Index places;        // [tokens of the templates], the place that each stands for, or -1
  Index placeholders;  // [templates * most_places]
  Index arity, stems, stops, counting, in_goal;
  int64_t most_places, trained, constants, numbers, relations, all_pairs;
  Exclusions exclusions;

  Texts spell(const Commands& commands) const;
  Texts spell_goal(const Triples& triples) const;
};

}  // namespace ootd::model
