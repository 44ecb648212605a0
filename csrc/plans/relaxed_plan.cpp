#include "plans/relaxed_plan.h"

#include <numeric>
#include <utility>

#include "plans/costs.h"
#include "plans/materials.h"

namespace ootd::plans {
namespace {

constexpr double kFar = 1e6;  // moves to a fact with no known way, so that any known way is better
constexpr double kGain = 1e-6;  // below which two ways are equal

using Cheapest = std::vector<const Effect*>;  // by fact

// The cheapest known way to each fact that the `unmet` ones may need, counting its needs. A count
// has one only if all that it needs has a way too. Its distance says more otherwise.
Cheapest cheapest_effects(const FactSet& facts, const FactSet& unmet, const Effects& effects) {
  struct Way {
    const Effect* effect;
    std::vector<Fact> lacking;
  };
  const Symbols& symbols = effects.symbols;
  std::vector<std::pair<Fact, std::vector<Way>>> ways;
  FactSet met;
  for (std::vector<Fact> wanted = symbols.sorted(unmet); !wanted.empty();) {
    const Fact fact = wanted.back();
    wanted.pop_back();
    if (met.has(fact)) continue;
    met.add(fact);
    std::vector<Way>& options = ways.emplace_back(fact, std::vector<Way>()).second;
    for (const Effect* effect : effects.adding(fact)) {
      const Way& way = options.emplace_back(Way{effect, symbols.sorted(effect->needs - facts)});
      wanted.insert(wanted.end(), way.lacking.begin(), way.lacking.end());
    }
  }
  std::reverse(ways.begin(), ways.end());

  Cheapest best(symbols.facts());
  std::vector<double> moves(symbols.facts(), kNever);
  for (bool improved = true; std::exchange(improved, false);) {
    for (const auto& [fact, options] : ways) {
      for (const auto& [effect, lacking] : options) {
        double total = 0;
        for (Fact need : lacking) total += std::min(moves[need], kFar);
        total += effect->cost;
        if (!(total < moves[fact] - kGain)) continue;
        best[fact] = effect;
        moves[fact] = total;
        improved = true;
      }
    }
  }
  for (const auto& [fact, options] : ways) {
    if (moves[fact] >= kFar && symbols.is_count(fact)) best[fact] = nullptr;
  }
  return best;
}

// A step that serves two things may have to be made for each, as the first use can come early. A
// box that is lifted off a hatch is often put down, and lifted again for its own sake. Only an
// operator's steps count, as a search cannot tell what else of its effects is chance.
int64_t double_duties(const FactSet& needed, const Cheapest& best, const Effects& effects) {
  std::map<const Effect*, std::set<Word>> served;
  for (Fact fact : needed.listed()) {
    const Word thing = effects.symbols.triple(fact).subject;
    if (best[fact] && thing != kPlayer && effects.is_declared(best[fact]->command)) {
      served[best[fact]].insert(thing);
    }
  }
  int64_t more = 0;
  for (const auto& [effect, things] : served) more += things.size() - 1;
  return more;
}

// A step that was added for its counts has made the fact true as well.
bool comes_with_a_count(Fact fact, const Bill& bill) {
  return std::any_of(bill.steps.begin(), bill.steps.end(), [&](const auto& step) {
    return !step.first->counts.empty() && step.first->adds.has(fact);
  });
}

}  // namespace

Estimate relaxed_plan(const FactSet& facts, const FactSet& goal, const Effects& effects,
                      double unknown_way) {
  const Symbols& symbols = effects.symbols;
  const Cheapest best = cheapest_effects(facts, goal - facts, effects);
  Bill bill(facts, effects, unknown_way);
  FactSet asked, unsolved;
  Estimate estimate{0, {}};
  for (FactSet wanted = goal; !wanted.empty(); wanted -= asked) {
    asked |= wanted;
    const FactSet counts =
        (wanted & symbols.counts()).where([&](Fact fact) { return !best[fact]; });
    for (Fact fact : symbols.sorted(wanted - facts - counts)) {
      if (!best[fact]) {
        unsolved.add(fact);
      } else if (!bill.has(best[fact]) && !comes_with_a_count(fact, bill)) {
        bill.add(*best[fact]);
      }
    }
    estimate.moves += bill.reach(symbols.counts_in(counts));
    for (const auto& [effect, times] : bill.steps) wanted |= effect->needs;
  }
  estimate.moves += double_duties(asked - facts, best, effects);

  std::vector<double> costs;  // sorted, so that equal plans have equal sums
  for (const auto& [effect, times] : bill.steps) {
    costs.push_back(effect->cost * times);
    unsolved |= effect->deletes & goal & facts;
    if (bill.can_play(*effect)) estimate.helpful.push_back(effect->command);
  }
  std::sort(costs.begin(), costs.end());
  estimate.moves += std::accumulate(costs.begin(), costs.end(), 0.0);
  estimate.moves += unknown_way * (unsolved.size() + bill.lacking.size());
  return estimate;
}

}  // namespace ootd::plans
