// The effects that a search learns, the relaxed plan over them, and novelty.
#include <cctype>
#include <random>
#include <set>
#include <sstream>

#include "check.h"
#include "plans/novelty.h"
#include "plans/relaxed_plan.h"

namespace ootd::plans {
namespace {

// Words are told apart by spaces, and facts by commas. A command is one word.
class World {
 public:
  World() { word("player"); }

  Word word(const std::string& spelling) {
    if (!words_.count(spelling)) {
      const int64_t count = std::isdigit(spelling[0]) ? std::stoi(spelling) : -1;
      words_[spelling] = effects.symbols.add_word({spelling, int64_t(words_.size()), count,
                                                   spelling == "player" || spelling == "clean",
                                                   spelling == "ahead" || spelling == "stock"});
    }
    return words_[spelling];
  }

  std::vector<Word> words(const std::string& text) {
    std::istringstream parts(text);
    std::vector<Word> found;
    for (std::string part; parts >> part;) found.push_back(word(part));
    return found;
  }

  FactSet facts(const std::string& text) {
    std::istringstream parts(text);
    FactSet found;
    for (std::string part; std::getline(parts, part, ',');) {
      const std::vector<Word> triple = words(part);
      found.add(effects.symbols.fact({triple.at(0), triple.at(1), triple.at(2)}));
    }
    return found;
  }

  void step(const std::string& command, const std::string& names, const std::string& before,
            const std::string& after) {
    effects.note_step({word(command), words(names), facts(before), facts(after), 1}, facts(start));
  }

  bool estimates(const std::string& state, const std::string& goal, double moves,
                 const std::string& helpful) {
    const FactSet now = facts(state), wanted = facts(goal);
    const Estimate found = relaxed_plan(now, wanted, effects, 3);
    const std::vector<Word> expected = words(helpful);
    return found.moves == moves && std::is_permutation(found.helpful.begin(), found.helpful.end(),
                                                       expected.begin(), expected.end());
  }

  Effects effects;
  std::string start;

 private:
  std::map<std::string, Word> words_;
};

const std::string kStart = "player at door, bowl in shelf", kGoal = "bowl is clean, bowl in oven";

void play_in_kitchen(World& world) {
  const std::array<std::string, 3> steps[] = {
      {"to-shelf", "shelf", "player at shelf, bowl in shelf"},
      {"take", "bowl shelf", "player at shelf, bowl in player"},
      {"to-sink", "sink", "player at sink, bowl in player"},
      {"wash", "bowl sink", "player at sink, bowl in player, bowl is clean"},
      {"to-oven", "oven", "player at oven, bowl in player, bowl is clean"},
      {"put", "bowl oven", "player at oven, bowl in oven, bowl is clean"},
      {"get", "bowl oven", "player at oven, bowl in player, bowl is clean"}};
  std::string before = world.start = kStart;
  for (const auto& [command, names, after] : steps) {
    world.step(command, names, before, after);
    before = after;
  }
}

void sets_of_facts_do_as_ordered_sets_do() {
  std::mt19937 random(0);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Fact> some[2];
    for (auto& facts : some) {
      std::set<Fact> drawn;
      for (int count = random() % 6; count; --count) drawn.insert(random() % 8 * 40);
      facts.assign(drawn.begin(), drawn.end());
    }
    const auto& [a, b] = some;
    std::vector<Fact> either, both, first;
    std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(either));
    std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
    std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(first));
    const FactSet left(a), right(b);
    CHECK((left | right).listed() == either && (left | right).size() == int64_t(either.size()));
    CHECK((left & right) == FactSet(both) && left - right == FactSet(first));
    CHECK(left.is_within(right) == first.empty() && (left - right).empty() == first.empty());
  }
}

void an_effect_needs_only_what_held_each_time() {
  World world;
  play_in_kitchen(world);
  const Effects::Some& ways = world.effects.adding(world.facts("bowl in oven").listed()[0]);
  CHECK(world.effects.all().size() == 7 && ways.size() == 1);
  CHECK(ways[0]->adds == world.facts("bowl in oven"));
  CHECK(ways[0]->deletes == world.facts("bowl in player"));
  const std::string dirty = "player at oven, bowl in player";
  CHECK(!world.effects.expected(world.word("put"), world.facts(dirty)));
  world.step("put", "bowl oven", dirty, "player at oven, bowl in oven");
  CHECK(world.effects.expected(world.word("put"), world.facts(dirty)) == ways[0]);
  CHECK(ways[0]->needs == world.facts(dirty));
}

void a_command_that_names_nothing_has_an_effect_for_each_place() {
  World world;
  world.start = "player at hall";
  world.step("north", "", "player at hall", "player at stairs");
  world.step("north", "", "player at stairs", "player at attic");
  world.effects.note_admissible(world.word("north"), world.facts("player at attic"));
  CHECK(!world.effects.expected(world.word("north"), world.facts("player at attic")));
  CHECK(world.estimates("player at hall", "player at attic", 2, "north"));
}

void a_command_that_names_all_it_changes_needs_only_what_holds_wherever_it_is_admissible() {
  World world;
  play_in_kitchen(world);
  CHECK(world.estimates(kStart, kGoal, 6, "to-shelf"));
  for (Word command : world.words("to-shelf to-sink to-oven")) {
    world.effects.note_admissible(command, {});
  }
  CHECK(world.estimates(kStart, kGoal, 6, "to-shelf to-sink to-oven"));
}

void a_step_that_changes_the_counts_of_things_that_it_does_not_name_teaches_nothing() {
  World world;
  world.step("walk", "", "ball ahead 3", "ball ahead 2");
  world.step("buy", "nail", "nail stock 1", "nail stock 3");
  const Changes two_nails{{{world.word("nail"), world.word("stock")}, 2}};
  CHECK(world.effects.all().size() == 1 && world.effects.all()[0].counts == two_nails);
}

void an_effect_is_imagined_again_only_with_a_change_that_it_has_not_met() {
  World world;
  Costs costs{};
  costs.with_tool = 10;
  costs.with_change = 60;
  Novelty novelty(costs);
  const auto features = [&](const std::string& changes) {
    const FactSet changed = world.facts(changes), goal = world.facts(kGoal);
    return Features(changed, goal, world.effects.symbols, world.word("at"));
  };
  const auto delay = [&](const std::string& changes, std::optional<double> moves_left = {}) {
    return novelty.delay(0, features(changes), moves_left);
  };
  CHECK(delay("") == 0);
  novelty.note(0, features("cup in oven"), 5);
  CHECK(delay("cup in oven, player at sink") == kNever && delay("", 5) == kNever);
  CHECK(delay("bowl is clean") == 0 && delay("", 4) == 0);
  CHECK(delay("knife in player, cup in sink") == 10 && delay("player holds knife") == 10);
  CHECK(delay("cup in sink") == 60);
  CHECK(delay("player holds bowl") == 0 && delay("bowl in player") == 0);
}

}  // namespace
}  // namespace ootd::plans

int main() {
  using namespace ootd::plans;
  sets_of_facts_do_as_ordered_sets_do();
  an_effect_needs_only_what_held_each_time();
  a_command_that_names_nothing_has_an_effect_for_each_place();
  a_command_that_names_all_it_changes_needs_only_what_holds_wherever_it_is_admissible();
  a_step_that_changes_the_counts_of_things_that_it_does_not_name_teaches_nothing();
  an_effect_is_imagined_again_only_with_a_change_that_it_has_not_met();
}
