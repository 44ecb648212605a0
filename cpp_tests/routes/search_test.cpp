#include "routes/search.h"

#include <limits>
#include <stdexcept>

#include "check.h"

using namespace ootd::routes;

namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
using Numbers = std::vector<int64_t>;

// A line of places without end. Action 0 steps down it, and action 1 up.
struct Line {
  States describe(const Numbers& arrived) {
    States states;
    for (const int64_t place : arrived) {
      places.push_back(place);
      states.keys.push_back(place);
      states.distances.push_back(0);
      states.reached.push_back(place == goal);
      states.feature_counts.push_back(1);
      states.features.push_back(alike ? 0 : place);
      states.feature_delays.push_back(0);
      states.action_counts.push_back(2);
      states.actions.insert(states.actions.end(), {0, 1});
      states.costs.insert(states.costs.end(), {1, 1});
      states.delays.insert(states.delays.end(), {0, 0});
      states.prices.insert(states.prices.end(), {place == -1 ? price : kNever, kNever});
    }
    return states;
  }

  std::vector<std::optional<Route>> from(const Numbers& roots, int64_t budget) {
    const auto model = [this](const Request& request) {
      Numbers arrived;
      for (size_t row = 0; row < request.parents.size(); ++row) {
        arrived.push_back(places.at(request.parents[row]) + 2 * request.actions[row] - 1);
      }
      return describe(arrived);
    };
    return search(describe(roots), model, {budget, 2});
  }

  int64_t goal;
  double price = kNever;
  bool alike = false;
  Numbers places{};
};

void each_root_gets_its_own_shortest_route() {
  Line line{3};
  const auto found = line.from({0, 5, 3}, 100);
  CHECK((found[0]->actions == Numbers{1, 1, 1}));
  CHECK((found[1]->actions == Numbers{0, 0}));
  CHECK(found[2]->actions.empty());
  CHECK(found[0]->states.front() == 0 && line.places[found[0]->states.back()] == 3);
}

void the_budget_ends_a_search_with_no_end() {
  Line line{1000};
  CHECK(!line.from({0}, 25)[0]);
  CHECK(line.places.size() == 1 + 25);
}

void an_action_is_imagined_once_for_each_feature() {
  Line line{3, kNever, true};
  CHECK(!line.from({0}, 100)[0]);
  CHECK(line.places.size() == 1 + 2);
}

void an_ending_is_taken_only_while_it_is_cheaper() {
  CHECK((Line{6, 1}.from({0}, 100)[0]->actions == Numbers{0, 0}));
  CHECK((Line{6, 10}.from({0}, 100)[0]->actions == Numbers(6, 1)));
}

void lists_that_do_not_fit_are_refused() {
  const States good = Line{3}.describe({0});
  std::vector<States> bad(4, good);
  bad[0].action_counts[0] = 3;
  bad[1].feature_counts[0] = -1;
  bad[2].costs[0] = std::numeric_limits<double>::quiet_NaN();
  bad[3].prices.pop_back();
  for (const States& states : bad) {
    try {
      search(good, [&states](const Request&) { return states; }, {1, 1});
      CHECK(false);
    } catch (const std::invalid_argument&) {
    }
  }
}

}  // namespace

int main() {
  each_root_gets_its_own_shortest_route();
  the_budget_ends_a_search_with_no_end();
  an_action_is_imagined_once_for_each_feature();
  an_ending_is_taken_only_while_it_is_cheaper();
  lists_that_do_not_fit_are_refused();
}
