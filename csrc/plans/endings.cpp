#include "plans/endings.h"

namespace ootd::plans {

std::vector<bool> Endings::leads_back(const BeliefPtr& belief) const {
  const Commands& commands = belief->scores->commands;
  std::vector<bool> leads_back(commands.size());
  if (!looks_around()) return leads_back;
  std::vector<Choice> bare;
  for (int64_t choice = 0; choice < commands.size(); ++choice) {
    if (is_bare(commands, choice)) bare.push_back({belief, choice});
  }
  const std::vector<BeliefPtr> after = imagination_.imagine(bare);
  for (size_t i = 0; i < bare.size(); ++i) {
    leads_back[bare[i].place] = recalls(query_.facts_of(*after[i]));
  }
  return leads_back;
}

// Whether the episode has been in about that state, if with fewer things seen by then.
bool Endings::recalls(const FactSet& facts) const {
  return std::any_of(query_.visited.begin(), query_.visited.end(), [&](const FactSet& state) {
    return !state.empty() && (state & facts).size() >= costs_.alike * state.size();
  });
}

std::vector<double> Endings::prices(const Belief& belief, const std::vector<Outcome>& outcomes,
                                    bool is_idle) {
  const Scores& scores = *belief.scores;
  const bool is_new_place =
      seeks() && query_.has_place() && !query_.rooms.count(query_.room_of(belief));
  std::vector<double> prices(scores.size(), kNever);
  for (int64_t choice = 0; choice < scores.size(); ++choice) {
    double& price = prices[choice];
    if (query_.target.explores) {
      price = discovery(scores, choice, outcomes[choice][model::kReveals]);
      if (is_new_place) price = std::min(price, costs_.new_place);
      if (is_idle) price += costs_.idle_discovery;
    }
    if (may_bring_prize(scores.commands, choice, outcomes[choice])) price = 0;
    if (query_.target.is_too_risky(outcomes[choice], false)) price = kNever;
  }
  return prices;
}

double Endings::discovery(const Scores& scores, int64_t choice, float reveals) {
  const Commands& commands = scores.commands;
  const bool bare = is_bare(commands, choice);
  if (!(reveals > costs_.unknowable || (bare && looks_around()))) return kNever;
  // No command has a better chance than where the search first found it possible. Or a plan would
  // make a detour to wherever the model happens to rate it highest.
  if (!bare && scores.chance(choice) > costs_.likely) {
    const Index code(commands.code(choice), commands.code(choice + 1));
    reveals = std::min(reveals, first_chances_.try_emplace(code, reveals).first->second);
  }
  if (looks_around()) reveals = std::min(reveals + costs_.faint, 1.0f);
  return costs_.discovery * (1 - std::log(reveals * query_.finds.at(commands.object(choice, 0))));
}

bool Endings::may_bring_prize(const Commands& commands, int64_t choice,
                              const Outcome& outcome) const {
  if (!query_.may_end_for_prize || !(outcome.at(query_.target.prize.value()) > 0.5f)) return false;
  // The model would expect the same of the things that are ruled out.
  return query_.is_ruled_out.empty() ||
         !(is_bare(commands, choice) || names_any(commands, choice, query_.is_ruled_out));
}

}  // namespace ootd::plans
