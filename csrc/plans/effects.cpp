#include "plans/effects.h"

namespace ootd::plans {
namespace {

const Effects::Some kNoEffects;

template <typename Entry>
Entry& grown_to(std::vector<Entry>& entries, size_t at) {
  if (at >= entries.size()) entries.resize(at + 1);
  return entries[at];
}

}  // namespace

bool Effect::is_afforded(const Counts& had) const {
  return std::all_of(counts.begin(), counts.end(), [&](const auto& change) {
    const auto found = had.find(change.first);
    return (found == had.end() ? 0 : found->second) + change.second >= 0;
  });
}

int64_t Effect::change(const Quantity& quantity) const {
  for (const auto& [changed, amount] : counts) {
    if (changed == quantity) return amount;
  }
  return 0;
}

const Effects::Some& Effects::adding(Fact fact) const {
  return size_t(fact) < by_fact_.size() ? by_fact_[fact] : kNoEffects;
}

const Effects::Some& Effects::changing(const Quantity& quantity) const {
  const auto found = by_quantity_.find(quantity);
  return found == by_quantity_.end() ? kNoEffects : found->second;
}

const Effects::OfCommand& Effects::of(Command command) const {
  static const OfCommand kUnknown;
  return size_t(command) < by_command_.size() ? by_command_[command] : kUnknown;
}

const Effect* Effects::expected(Command command, const FactSet& facts) const {
  for (const Effect* effect : of(command).effects) {
    if (!effect->needs.is_within(facts)) continue;
    if (effect->counts.empty() || effect->is_afforded(symbols.counts_in(facts))) return effect;
  }
  return nullptr;
}

void Effects::declare(Effect effect) {
  const Command command = keep(std::move(effect)).command;
  by_command_[command].is_declared = true;
}

const Effect* Effects::note_step(const Transition& step, const FactSet& start) {
  if (is_declared(step.command)) return expected(step.command, step.before);
  const auto is_named = [&](Word word) {
    return std::find(step.names.begin(), step.names.end(), word) != step.names.end();
  };
  const auto is_plain = [&](Word word) {
    return is_named(word) || symbols.meaning(word).is_constant;
  };
  const Changes counts = count_changes(step.before, step.after);
  for (const auto& [quantity, change] : counts) {
    if (!is_plain(quantity.first)) return nullptr;
  }
  const FactSet before = step.before - symbols.counts(), after = step.after - symbols.counts();
  const FactSet adds = after - before;
  for (Effect* effect : of(step.command).effects) {
    const bool adds_alike = effect->adds - before == adds && effect->adds.empty() == adds.empty();
    if (!adds_alike || effect->counts != counts) continue;
    effect->needs &= before;
    effect->cost = std::min(effect->cost, step.cost);
    return effect;
  }
  // It may need what is true of the player and of its names or, with none, all that has changed.
  FactSet needs = before.where([&](Fact fact) {
    const auto& [subject, relation, target] = symbols.triple(fact);
    return subject == kPlayer || target == kPlayer || is_named(subject);
  });
  if (step.names.empty()) needs |= before - start;
  Effect& effect = keep({step.command, needs, adds, before - after, step.cost, counts});
  const bool names_all = adds == adds.where([&](Fact fact) {
    return is_plain(symbols.triple(fact).subject) && is_plain(symbols.triple(fact).target);
  });
  Effect*& self_contained = by_command_[step.command].self_contained;
  if (!self_contained && !(adds.empty() && counts.empty()) && !step.names.empty() && names_all) {
    self_contained = &effect;
  }
  return &effect;
}

void Effects::note_admissible(Command command, const FactSet& facts) {
  if (Effect* effect = of(command).self_contained) effect->needs &= facts;
}

Effect& Effects::keep(Effect given) {
  given.number = all_.size();
  Effect& effect = all_.emplace_back(std::move(given));
  grown_to(by_command_, effect.command).effects.push_back(&effect);
  for (Fact fact : effect.adds.listed()) grown_to(by_fact_, fact).push_back(&effect);
  for (const auto& [quantity, change] : effect.counts) by_quantity_[quantity].push_back(&effect);
  return effect;
}

Changes Effects::count_changes(const FactSet& before, const FactSet& after) const {
  Counts changes = symbols.counts_in(after - before);
  for (const auto& [quantity, count] : symbols.counts_in(before - after))
    changes[quantity] -= count;
  Changes listed = symbols.sorted(changes);
  const auto is_none = [](const auto& change) { return change.second == 0; };
  listed.erase(std::remove_if(listed.begin(), listed.end(), is_none), listed.end());
  return listed;
}

}  // namespace ootd::plans
