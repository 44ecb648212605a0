#include "plans/query.h"

namespace ootd::plans {

FactSet Query::facts_of(const Belief& belief) const {
  FactSet facts;
  for (const auto& [subject, relation, object] : belief.edges) {
    facts.add(effects->symbols.fact({subject, relations.at(relation), object}));
  }
  return facts;
}

Index Query::room_of(const Belief& belief) const {
  Index room;
  for (const auto& [subject, relation, object] : belief.edges) {
    if (subject != kPlayer) break;
    if (relations.at(relation) == place) room.push_back(object);
  }
  return room;
}

bool names_any(const Commands& commands, int64_t command, const std::vector<bool>& chosen) {
  for (int64_t place = 0; place < commands.width - 1; ++place) {
    if (chosen.at(commands.object(command, place))) return true;
  }
  return false;
}

}  // namespace ootd::plans
