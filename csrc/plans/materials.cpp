#include "plans/materials.h"

#include <cstdlib>

namespace ootd::plans {
namespace {

// Moves for one of what has no known supply, so that any known supply is preferred.
constexpr double kScarce = 1e3;
// Of one step. Recipes that each use many of the next could overflow a count.
constexpr int64_t kMostTimes = 1 << 24;

int64_t times_for(int64_t amount, int64_t each) {
  return std::min((amount + each - 1) / each, kMostTimes);
}

}  // namespace

Bill::Bill(const FactSet& facts, const Effects& effects, double unknown_way)
    : facts_(facts),
      effects_(effects),
      unknown_way_(unknown_way),
      counts_(effects.symbols.counts_in(facts)),
      left_(counts_) {}

bool Bill::has(const Effect* effect) const {
  return std::any_of(steps.begin(), steps.end(), [&](auto& step) { return step.first == effect; });
}

bool Bill::can_play(const Effect& effect) const {
  return effect.needs.is_within(facts_) && effect.is_afforded(counts_);
}

void Bill::add(const Effect& effect, int64_t times) {
  if (!has(&effect)) steps.emplace_back(&effect, 0);
  for (auto& [step, count] : steps) count += step == &effect ? times : 0;
  for (const auto& [quantity, change] : effect.counts) {
    if (change < 0) supply(quantity, -change * times);
  }
  for (const auto& [quantity, change] : effect.counts) {
    if (change > 0) left_[quantity] += change * times;
  }
}

double Bill::reach(const Counts& wanted) {
  double total = 0;
  std::set<Word> uncounted;
  for (const auto& [quantity, value] : effects_.symbols.sorted(wanted)) {
    const int64_t excess = left_[quantity] - value;
    if (source(quantity).effect && excess <= 0) {
      supply(quantity, value);
    } else if (!(excess > 0 && lower(quantity, excess))) {
      total += std::abs(excess) + !counts_.count(quantity);
      if (!counts_.count(quantity)) uncounted.insert(quantity.first);
    }
  }
  for (const auto& [quantity, count] : counts_) {
    if (!wanted.count(quantity) && uncounted.count(quantity.first)) total += count;
  }
  return total;
}

void Bill::supply(const Quantity& quantity, int64_t amount) {
  if (const int64_t shortfall = amount - left_[quantity]; shortfall > 0) {
    const Effect* effect = source(quantity).effect;
    if (effect && on_way_.insert(quantity).second) {
      add(*effect, times_for(shortfall, effect->change(quantity)));
      on_way_.erase(quantity);
    } else {
      lacking.insert(quantity);
    }
  }
  left_[quantity] = std::max<int64_t>(left_[quantity] - amount, 0);
}

bool Bill::lower(const Quantity& quantity, int64_t amount) {
  const auto price = [&](const Effect* way) { return way->cost / -way->change(quantity); };
  const Effect* best = nullptr;
  for (const Effect* way : effects_.changing(quantity)) {
    const int64_t change = way->change(quantity);
    if (-amount <= change && change < 0 && (!best || price(way) < price(best))) best = way;
  }
  if (best) add(*best, times_for(amount, -best->change(quantity)));
  return best;
}

Bill::Source Bill::source(const Quantity& quantity) {
  // It is scarce meanwhile, so that no count supplies itself.
  const auto [found, is_new] = sources_.try_emplace(quantity, Source{kScarce, nullptr});
  if (!is_new) return found->second;
  Source best = found->second;
  for (const Effect* way : effects_.changing(quantity)) {
    if (way->change(quantity) <= 0) continue;
    const double each = moves(*way) / way->change(quantity);
    if (!best.effect || each < best.moves) best = {each, way};
  }
  return found->second = best;
}

double Bill::moves(const Effect& effect) {
  double supplies = 0;
  std::set<Word> used;
  for (const auto& [quantity, change] : effect.counts) {
    if (change >= 0) continue;
    supplies += -change * source(quantity).moves;
    used.insert(quantity.first);
  }
  const FactSet unmet = (effect.needs - facts_).where([&](Fact fact) {
    return !used.count(effects_.symbols.triple(fact).subject);
  });
  return effect.cost + supplies + unknown_way_ * unmet.size();
}

}  // namespace ootd::plans
