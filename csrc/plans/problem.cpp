#include "plans/problem.h"

#include <utility>

namespace ootd::plans {
namespace {

template <typename Value>
int64_t number_in(std::map<Value, int64_t>& numbers, const Value& value) {
  return numbers.try_emplace(value, numbers.size()).first->second;
}

}  // namespace

GoalProblem::GoalProblem(const Query& query, const Costs& costs, Imagination& imagination)
    : query_(query),
      costs_(costs),
      imagination_(imagination),
      effects_(*query.effects),
      symbols_(effects_.symbols),
      root_(std::make_shared<Imagined>(
          Imagined{query.root, query.facts_of(*query.root), query.goal})),
      endings_(query, costs, imagination),
      novelty_(costs) {
  for (Fact fact : query.goal.listed()) goal_kinds_.insert(symbols_.by_kind(fact));
  knows_ways_ = is_guided_ = has_ways(query.goal);
}

GoalProblem::State GoalProblem::start() {
  novelty_.forget();
  return root_;
}

GoalProblem::State GoalProblem::after(const Imagined& before, int64_t action, double cost,
                                      BeliefPtr belief, FactSet facts) {
  const FactSet added = facts - before.facts;
  const bool is_of_goal =
      !added.where([&](Fact fact) { return goal_kinds_.count(symbols_.by_kind(fact)); }).empty();
  FactSet goal = is_of_goal ? query_.wanted(facts) : before.goal;
  const Outcome& outcome = belief->outcome;
  if (query_.target.is_too_risky(outcome, query_.is_met(goal, facts))) return nullptr;
  const bool is_guess = query_.foresees_discoveries && outcome[model::kReveals] > costs_.unknowable;
  if (is_guess && added.empty()) return nullptr;  // as in a walk through a door to an unknown room

  learn(before, action, cost, facts);
  knows_ways_ = knows_ways_ || has_ways(goal);
  const bool is_nearer = (goal - facts).size() < (before.goal - before.facts).size();
  Features features(facts - root_->facts, goal, symbols_, query_.place);
  return std::make_shared<Imagined>(
      Imagined{std::move(belief), std::move(facts), std::move(goal), std::move(features),
               is_nearer ? 0 : before.asides + before.is_aside[action]});
}

// From a move, and the facts that it leads to.
void GoalProblem::learn(const Imagined& before, int64_t action, double cost, const FactSet& facts) {
  const Commands& codes = before.belief->scores->commands;
  Transition step{before.commands[action], {}, before.facts, facts, cost};
  for (int64_t place = 0; place < codes.width - 1; ++place) {
    if (const Word name = codes.object(action, place)) step.names.push_back(name);
  }
  if (step.names.empty() && !query_.has_place()) {  // it may have moved the player
    std::set<Word> changed;
    for (Fact fact : ((before.facts - facts) | (facts - before.facts)).listed()) {
      changed.insert(symbols_.triple(fact).subject);
    }
    if (static_cast<int64_t>(changed.size()) > costs_.max_changed) return;
  }
  if (const Effect* effect = effects_.note_step(step, root_->facts)) {
    novelty_.note(effect->number, before.features, before.estimate.moves);
  }
}

// To every fact that the search must make true. A count has its distance to go by.
bool GoalProblem::has_ways(const FactSet& goal) const {
  const std::vector<Fact> needed = (goal - root_->facts).listed();
  return !needed.empty() && std::all_of(needed.begin(), needed.end(), [&](Fact fact) {
    return !effects_.adding(fact).empty() || symbols_.is_count(fact);
  });
}

double GoalProblem::delay(const State& state, int64_t action) const {
  const bool is_helpful = state->estimate.helps(state->commands[action]);
  return novelty_.delay(effect_of(*state, action), state->features,
                        is_helpful ? std::optional(state->estimate.moves) : std::nullopt);
}

void GoalProblem::take(const State& state, int64_t action) {
  novelty_.note(effect_of(*state, action), state->features, state->estimate.moves);
}

// Until a command's effect here is known, it may depend on where the player is. With no name and no
// place to go by, it may depend on anything.
Novelty::Key GoalProblem::effect_of(const Imagined& state, int64_t action) const {
  const Command command = state.commands[action];
  const auto in_context = [&](int64_t context) { return -1 - (context << 31 | command); };
  if (!query_.has_place() && is_bare(state.belief->scores->commands, action)) {
    return in_context(2 * state.whole);
  }
  const Effect* effect = effects_.expected(command, state.facts);
  return effect ? effect->number : in_context(2 * state.room + 1);
}

Options GoalProblem::options(const State& given) {
  Imagined& state = *given;
  const Target& target = query_.target;
  const Scores& scores = imagination_.scores(state.belief);
  const std::vector<Outcome>& outcomes = given == root_ ? query_.outcomes : scores.outcomes;
  describe(state);
  const std::vector<bool> is_relevant = relevant_commands(state);
  look_for_gambles(state, outcomes, is_relevant);
  const std::vector<Tries> tries = query_.tried.of(*state.belief);
  const std::vector<bool> leads_back = endings_.leads_back(state.belief);
  const bool is_idle = target.suffices && !query_.misses && !needs_gamble_;
  const std::vector<double> prices = endings_.prices(*state.belief, outcomes, is_idle);

  const double moves_left = state.estimate.moves;
  const bool may_stop = is_guided_ && target.explores && moves_left < root_->estimate.moves;
  // Until it knows a way to every fact, what looks like progress may have to be undone.
  const double greed = knows_ways_ ? costs_.greed : 1;
  Options options;
  bool can_look = false;
  state.is_aside.clear();
  for (int64_t i = 0; i < scores.size(); ++i) {
    const bool bare = is_bare(scores.commands, i), helps = state.estimate.helps(state.commands[i]);
    const bool is_spent = tries[i].is_spent || leads_back[i], is_wanted = is_relevant[i] || helps;
    double cost = target.step_cost(costs_, outcomes[i], scores.chance(i), tries[i]);
    // A long shot at a thing that no text has told of only ever works in imagination.
    if (!(scores.chance(i) > costs_.likely) && names_any(scores.commands, i, query_.is_missing)) {
      cost = kNever;
    }
    double price = is_spent ? kNever : prices[i];
    if (may_stop && helps) price = std::min(price, costs_.unfinished);
    can_look |= bare && price + cost < kNever;
    state.is_aside.push_back(!is_wanted && !bare);

    // The estimate has counted one move for a step that training has shown, whatever it costs.
    const double counted = !helps ? 0 : effects_.is_declared(state.commands[i]) ? 1 : cost;
    const int64_t asides = is_wanted ? 0 : state.asides + !bare;
    double estimate = greed * std::max(moves_left - counted, 0.0) + costs_.aside * asides;
    // Of a step that reveals something, any model foresees what it does to the things it names.
    const bool is_foreseen =
        outcomes[i][model::kReveals] <= costs_.unknowable || is_spent ||
        (query_.misses ? is_relevant[i] : !bare || query_.foresees_discoveries);
    if (!is_foreseen || price == 0) estimate = kNever;
    options.push_back({cost, estimate, greed * moves_left + price});
  }
  // Or it would try every way to a slightly better view.
  for (int64_t i = 0; i < scores.size() && can_look && endings_.looks_around(); ++i) {
    if (is_bare(scores.commands, i)) options[i].estimate = kNever;
  }
  return options;
}

// Learns from a state that has scores, and fills in its commands and its estimate.
void GoalProblem::describe(Imagined& state) {
  const Caller& caller = query_.caller;
  if (caller.note_facts && !state.facts.is_within(noted_facts_)) {
    caller.note_facts(state.facts - noted_facts_);
    noted_facts_ |= state.facts;
  }
  meet_commands(state);
  state.estimate = caller.heuristic
                       ? caller.heuristic(state.facts, state.goal)
                       : relaxed_plan(state.facts, state.goal, effects_, costs_.unknown_way);
  state.room = number_in(rooms_, query_.room_of(*state.belief));
  if (!query_.has_place()) state.whole = number_in(wholes_, state.facts);
}

void GoalProblem::meet_commands(Imagined& state) {
  const Scores& scores = *state.belief->scores;
  Commands unspelt{scores.commands.width}, newly_likely{scores.commands.width};
  std::vector<Met*> all, fresh;
  Index code;
  for (int64_t i = 0; i < scores.size(); ++i) {
    code.assign(scores.commands.code(i), scores.commands.code(i + 1));
    const auto [found, is_new] = met_.try_emplace(code);
    Met& met = *all.emplace_back(&found->second);
    if (is_new) {
      fresh.push_back(&met);
      unspelt.append(code.data());
    }
    if (scores.chance(i) > costs_.likely && !std::exchange(met.was_likely, true)) {
      newly_likely.append(code.data());
    }
  }
  if (!fresh.empty()) {
    const std::vector<Command> spelt = query_.caller.spell(unspelt);
    for (size_t i = 0; i < fresh.size(); ++i) fresh[i]->command = spelt.at(i);
  }
  if (query_.caller.note_commands && newly_likely.size()) query_.caller.note_commands(newly_likely);
  state.commands.clear();
  for (int64_t i = 0; i < scores.size(); ++i) {
    state.commands.push_back(all[i]->command);
    if (scores.chance(i) > costs_.likely) effects_.note_admissible(all[i]->command, state.facts);
  }
}

// For each command: whether it names a thing of a fact that is still to be changed.
std::vector<bool> GoalProblem::relevant_commands(const Imagined& state) const {
  std::vector<bool> is_wanted(query_.is_missing.size()), is_relevant;
  for (Fact fact : ((state.goal - state.facts) | (query_.avoids & state.facts)).listed()) {
    for (Word name : {symbols_.triple(fact).subject, symbols_.triple(fact).target}) {
      if (name > query_.numbers && size_t(name) < is_wanted.size()) is_wanted[name] = true;
    }
  }
  const Commands& commands = state.belief->scores->commands;
  for (int64_t i = 0; i < commands.size(); ++i) {
    is_relevant.push_back(names_any(commands, i, is_wanted));
  }
  return is_relevant;
}

// For one that makes a wanted fact true. A discovery may settle it, as a recipe does a cut. To
// search on instead would find some state in which the model underrates the risk.
void GoalProblem::look_for_gambles(const Imagined& state, const std::vector<Outcome>& outcomes,
                                   const std::vector<bool>& is_relevant) {
  const Target& target = query_.target;
  if (needs_gamble_ || !target.explores || !target.suffices) return;
  std::vector<Choice> gambles;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const float risk = target.risk(outcomes[i], true);
    if (is_relevant[i] && risk > target.max_risk && risk < costs_.sure &&
        gambles_.insert(state.commands[i]).second) {
      gambles.push_back({state.belief, static_cast<int64_t>(i)});
    }
  }
  const FactSet unmet = state.goal - root_->facts - state.facts;
  for (const BeliefPtr& belief : imagination_.imagine(gambles)) {
    needs_gamble_ |= !(unmet & query_.facts_of(*belief)).empty();
  }
}

}  // namespace ootd::plans
