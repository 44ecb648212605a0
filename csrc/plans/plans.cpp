#include "plans/plans.h"

#include "plans/problem.h"

namespace ootd::plans {
namespace {

using GoalSearch = Search<GoalProblem>;
using GoalPath = Path<GoalProblem::State>;

// The searches for one plan. It starts again from the root at each of its problem's insights.
//
// A first search wanders until it has seen a way to each fact. The next goes straight there.
class Attempt {
 public:
  Attempt(const Query& query, const Costs& costs, int64_t budget, Imagination& imagination)
      : query_(query),
        costs_(costs),
        problem_(query, costs, imagination),
        patience_(std::max<int64_t>(costs.min_patience, costs.patience * budget)) {
    start(budget);
  }

  // Adds those that it needs imagined next.
  void ask(std::vector<Choice>& choices) {
    if (insights_ != problem_.insights() && search_->budget_left()) {
      keep(search_->path());
      start(search_->budget_left());
    }
    moves_ = search_->next_moves(costs_.leaves);
    for (const auto& move : moves_) choices.push_back({move.state()->belief, move.action});
  }

  // Takes the beliefs that it has asked for, and adds those that will need scores to `fresh`.
  void hear(std::vector<BeliefPtr>::const_iterator& next, std::vector<BeliefPtr>& fresh) {
    beliefs_.assign(next, next + moves_.size());
    next += moves_.size();
    facts_.clear();
    for (const BeliefPtr& belief : beliefs_) {
      FactSet facts = query_.facts_of(*belief);
      const bool is_repeated = std::find(facts_.begin(), facts_.end(), facts) != facts_.end();
      if (!is_repeated && !search_->has_seen(facts)) fresh.push_back(belief);
      facts_.push_back(std::move(facts));
    }
  }

  void add_states() {
    for (size_t i = 0; i < moves_.size(); ++i) {
      const auto& move = moves_[i];
      auto state =
          problem_.after(*move.state(), move.action, move.cost, beliefs_[i], std::move(facts_[i]));
      if (state) search_->add(move, std::move(state));
    }
  }

  std::optional<Plan> plan() const {
    std::optional<GoalPath> path = search_->path();
    if (solution_ && !(path && path->is_solved() && path->cost <= solution_->cost))
      path = solution_;
    if (!path) return std::nullopt;
    Plan plan{{}, path->is_solved() ? path->states.back()->belief : nullptr};
    for (size_t i = 0; i < path->actions.size(); ++i) {
      plan.steps.push_back({path->states[i]->belief, path->actions[i]});
    }
    return plan;
  }

 private:
  void start(int64_t budget) {
    search_.emplace(problem_, problem_.start(), budget, patience_);
    insights_ = problem_.insights();
  }

  void keep(const std::optional<GoalPath>& path) {
    if (path && path->is_solved() && (!solution_ || path->cost < solution_->cost)) solution_ = path;
  }

  const Query& query_;
  const Costs& costs_;
  GoalProblem problem_;
  const int64_t patience_;
  std::optional<GoalSearch> search_;
  int insights_;
  std::optional<GoalPath> solution_;  // the best of the earlier searches
  // Of this round.
  std::vector<GoalSearch::Move> moves_;
  std::vector<BeliefPtr> beliefs_;
  std::vector<FactSet> facts_;
};

}  // namespace

std::vector<std::optional<Plan>> find_plans(const std::vector<Query>& queries, const Costs& costs,
                                            int64_t budget, Imagination& imagination,
                                            const std::function<void(int64_t)>& poll) {
  std::deque<Attempt> attempts;
  for (const Query& query : queries) attempts.emplace_back(query, costs, budget, imagination);
  while (true) {
    std::vector<Choice> choices;
    for (Attempt& attempt : attempts) attempt.ask(choices);
    if (choices.empty()) break;
    poll(choices.size());
    const std::vector<BeliefPtr> beliefs = imagination.imagine(choices);
    std::vector<BeliefPtr> fresh;
    auto next = beliefs.begin();
    for (Attempt& attempt : attempts) attempt.hear(next, fresh);
    imagination.score(fresh);
    for (Attempt& attempt : attempts) attempt.add_states();
  }
  std::vector<std::optional<Plan>> plans;
  for (const Attempt& attempt : attempts) {
    const Query& query = queries[plans.size()];
    std::optional<Plan>& plan = plans.emplace_back(attempt.plan());
    if (plan && plan->end) plan = shortened(std::move(*plan), query, costs, imagination);
  }
  return plans;
}

}  // namespace ootd::plans
