#include "plans/shortcuts.h"

namespace ootd::plans {
namespace {

struct Shortcut {
  Plan plan;
  double cost;
  bool is_reached;
};

class Shortener {
 public:
  Shortener(const Query& query, const Costs& costs, Imagination& imagination)
      : query_(query), costs_(costs), imagination_(imagination) {}

  // The cheapest that reaches the goal, if that is cheaper than the plan.
  std::optional<Plan> shortcut(const Plan& plan) const {
    std::vector<Shortcut> shortcuts;
    double so_far = 0;
    for (auto step = plan.steps.begin(); step != plan.steps.end(); so_far += cost(*step++)) {
      follow(shortcuts, *step);
      shortcuts.push_back(
          {{{plan.steps.begin(), step}, step->belief}, so_far, is_reached(*step->belief)});
    }
    std::optional<Plan> best;
    for (Shortcut& shortcut : shortcuts) {
      if (!shortcut.is_reached || !(shortcut.cost < so_far)) continue;
      so_far = shortcut.cost;
      best = std::move(shortcut.plan);
    }
    return best;
  }

 private:
  double cost(const Choice& step) const {
    const Scores& scores = *step.belief->scores;
    return query_.target.step_cost(costs_, scores.outcomes[step.place], scores.chance(step.place),
                                   query_.tried.of(*step.belief)[step.place]);
  }

  bool is_reached(const Belief& belief) const {
    const FactSet facts = query_.facts_of(belief);
    return query_.is_met(query_.wanted(facts), facts);
  }

  // Adds the step's command to those of the shortcuts that can go on with it.
  void follow(std::vector<Shortcut>& shortcuts, const Choice& step) const {
    std::vector<BeliefPtr> ends;
    for (const Shortcut& shortcut : shortcuts) ends.push_back(shortcut.plan.end);
    imagination_.score(ends);
    std::vector<Shortcut*> going;
    std::vector<Choice> moved;
    const double max_cost = cost(step) + 1;
    for (Shortcut& shortcut : shortcuts) {
      const Choice same{shortcut.plan.end, shortcut.plan.end->scores->find(step.code())};
      if (shortcut.is_reached || same.place < 0 || !(cost(same) <= max_cost)) continue;
      going.push_back(&shortcut);
      moved.push_back(same);
    }
    const std::vector<BeliefPtr> after = imagination_.imagine(moved);
    for (size_t i = 0; i < going.size(); ++i) {
      const bool reaches_goal = is_reached(*after[i]);
      if (query_.target.is_too_risky(after[i]->outcome, reaches_goal)) continue;
      Shortcut& shortcut = *going[i];
      shortcut.plan.steps.push_back(moved[i]);
      shortcut.plan.end = after[i];
      shortcut.cost += cost(moved[i]);
      shortcut.is_reached = reaches_goal;
    }
  }

  const Query& query_;
  const Costs& costs_;
  Imagination& imagination_;
};

}  // namespace

Plan shortened(Plan plan, const Query& query, const Costs& costs, Imagination& imagination) {
  const Shortener shortener(query, costs, imagination);
  while (std::optional<Plan> shorter = shortener.shortcut(plan)) plan = std::move(*shorter);
  return plan;
}

}  // namespace ootd::plans
