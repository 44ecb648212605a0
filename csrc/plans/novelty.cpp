#include "plans/novelty.h"

#include <cmath>

namespace ootd::plans {

Features::Features(const FactSet& changes, const FactSet& goal, const Symbols& symbols,
                   Word place) {
  std::vector<Word> wanted{kPlayer};
  for (Fact fact : goal.listed()) wanted.push_back(symbols.triple(fact).subject);
  for (Fact fact : changes.listed()) {
    auto [subject, relation, target] = symbols.triple(fact);
    if (subject == kPlayer && relation != place && !symbols.meaning(target).is_constant) {
      std::swap(subject, target);
    }
    const bool is_wanted = std::find(wanted.begin(), wanted.end(), subject) != wanted.end();
    if (is_wanted && symbols.meaning(target).is_constant) {
      of_wanted.add(fact);
    } else if (target == kPlayer) {
      carried.add(fact);
    } else if (subject != kPlayer) {
      others.add(fact);
    }
  }
}

bool Novelty::Seen::is_at(double moves_left) const {
  return std::find(at.begin(), at.end(), std::nearbyint(moves_left)) != at.end();
}

double Novelty::delay(Key effect, const Features& state, std::optional<double> moves_left) const {
  const auto found = seen_.find(effect);
  if (found == seen_.end()) return 0;
  const Seen& seen = found->second;
  if ((moves_left && !seen.is_at(*moves_left)) || !state.of_wanted.is_within(seen.with)) return 0;
  return std::min(state.carried.is_within(seen.with) ? kNever : costs_.with_tool,
                  state.others.is_within(seen.with) ? kNever : costs_.with_change);
}

void Novelty::note(Key effect, const Features& state, double moves_left) {
  Seen& seen = seen_[effect];
  for (const FactSet* facts : {&state.of_wanted, &state.carried, &state.others})
    seen.with |= *facts;
  if (!seen.is_at(moves_left)) seen.at.push_back(std::nearbyint(moves_left));
}

}  // namespace ootd::plans
