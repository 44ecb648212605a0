// The best-first search, on small graphs whose states are numbers.
#include "plans/best_first.h"

#include <map>
#include <random>

#include "check.h"

namespace ootd::plans {
namespace {

using Numbers = std::vector<int>;
using ByState = std::map<int, double>;

double value_of(const ByState& values, int state, double otherwise) {
  return values.count(state) ? values.at(state) : otherwise;
}

struct Road {
  int end;
  double cost;
};

struct Roads {
  using State = int;
  using Key = int;

  std::map<int, std::vector<Road>> roads;
  std::optional<int> goal;
  ByState estimates, prices, delays;
  Numbers taken;

  int key(int state) const { return state; }
  bool is_solved(int state) const { return state == goal; }
  Options options(int state) {
    Options all;
    for (const auto& [end, cost] : roads[state]) {
      all.push_back({cost, value_of(estimates, end, 0), value_of(prices, end, kNever)});
    }
    return all;
  }
  double delay(int state, int64_t action) { return value_of(delays, roads[state][action].end, 0); }
  void take(int state, int64_t action) { taken.push_back(roads[state][action].end); }

  std::optional<Path<int>> search(int64_t budget = 1000, int64_t patience = 1000,
                                  size_t leaves = 1) {
    Search<Roads> search(*this, 0, budget, patience);
    for (auto moves = search.next_moves(leaves); !moves.empty();
         moves = search.next_moves(leaves)) {
      CHECK(moves.size() <= leaves);
      for (const auto& move : moves) search.add(move, roads[move.state()][move.action].end);
    }
    return search.path();
  }
};

// From state 0, by Bellman and Ford.
ByState distances(Roads& problem) {
  ByState found{{0, 0}};
  for (size_t round = 0; round < problem.roads.size(); ++round) {
    for (const auto& [state, so_far] : ByState(found)) {
      for (const auto& [end, cost] : problem.roads[state]) {
        found[end] = std::min(value_of(found, end, kNever), so_far + cost);
      }
    }
  }
  return found;
}

void with_no_estimates_it_finds_the_cheapest_path_whenever_there_is_one() {
  int solved = 0;
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    Roads problem{{}, 7};
    for (int state = 0; state < 20; ++state) {
      problem.roads[state].resize(random() % 4);
      for (Road& road : problem.roads[state]) road = {int(random() % 20), 1.0 + random() % 9};
    }
    const auto path = problem.search();
    CHECK((path ? path->cost : kNever) == value_of(distances(problem), 7, kNever));
    if (!path) continue;
    double total = 0;
    for (size_t i = 0; i < path->actions.size(); ++i) {
      const Road& road = problem.roads[path->states[i]][path->actions[i]];
      CHECK(road.end == path->states[i + 1]);
      total += road.cost;
    }
    CHECK(path->states.front() == 0 && total == path->cost);
    ++solved;
  }
  CHECK(10 < solved && solved < 90);
}

void a_root_that_is_solved_needs_no_move() {
  Roads problem{{{0, {{1, 1}}}}, 0};
  const auto path = problem.search();
  CHECK(path->states == Numbers{0} && path->actions.empty() && problem.taken.empty());
}

Roads endless(std::optional<int> goal = {}) {
  Roads problem{{}, goal};
  for (int state = 0; state < 500; ++state) problem.roads[state] = {{state + 1, 1}, {-state, 1}};
  return problem;
}

void it_takes_no_more_moves_than_its_budget() {
  for (size_t leaves : {1, 3, 8}) {
    Roads problem = endless();
    CHECK(!problem.search(25, 1000, leaves));
    CHECK(problem.taken.size() == 25);
  }
}

void it_gives_up_once_it_gets_no_nearer_and_not_while_it_does() {
  Roads stuck = endless(400), guided = endless(400);
  CHECK(!stuck.search(1000, 10));
  CHECK(stuck.taken.size() == 10);
  for (int state = -500; state <= 500; ++state) guided.estimates[state] = 2 * std::abs(400 - state);
  CHECK(guided.search(1000, 10)->cost == 400);
}

Roads fork(std::optional<int> goal = {}) {
  return {{{0, {{1, 1}, {2, 1}}}, {1, {{3, 1}}}, {2, {{4, 5}}}, {4, {{3, 1}}}}, goal};
}

void a_delay_puts_a_move_off_and_is_no_part_of_the_cost() {
  for (double delay : {3, 9}) {
    Roads problem = fork(3);
    problem.delays[1] = delay;
    const auto path = problem.search();
    CHECK(path->states == (delay == 3 ? Numbers{0, 1, 3} : Numbers{0, 2, 4, 3}));
    CHECK(path->cost == (delay == 3 ? 2 : 7));
  }
}

void a_move_that_is_ruled_out_is_never_taken() {
  for (ByState Roads::* field : {&Roads::estimates, &Roads::delays}) {
    Roads problem = fork();
    (problem.*field)[1] = kNever;
    problem.search();
    CHECK(problem.taken == (Numbers{2, 4, 3}));
  }
}

void it_ends_at_a_price_only_if_no_solution_can_be_cheaper() {
  for (double price : {0.5, 2.0}) {
    Roads problem = fork(3);
    problem.prices[2] = price;
    const auto path = problem.search();
    CHECK(path->is_solved() == (price == 2) && path->cost == std::min(1 + price, 2.0));
  }
}

void out_of_budget_it_settles_for_the_best_ending() {
  Roads problem = fork(3);
  problem.prices = {{1, 60}, {2, 50}};
  const auto path = problem.search(0);
  CHECK(path->states == Numbers{0} && path->actions == std::vector<int64_t>{1} && path->cost == 51);
}

}  // namespace
}  // namespace ootd::plans

int main() {
  using namespace ootd::plans;
  with_no_estimates_it_finds_the_cheapest_path_whenever_there_is_one();
  a_root_that_is_solved_needs_no_move();
  it_takes_no_more_moves_than_its_budget();
  it_gives_up_once_it_gets_no_nearer_and_not_while_it_does();
  a_delay_puts_a_move_off_and_is_no_part_of_the_cost();
  a_move_that_is_ruled_out_is_never_taken();
  it_ends_at_a_price_only_if_no_solution_can_be_cheaper();
  out_of_budget_it_settles_for_the_best_ending();
}
