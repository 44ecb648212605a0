// ootd._C.plans: the search for plans, for the files of those names in ootd/planning.
#include "plans/plans.h"

#include <pybind11/functional.h>

#include "bindings/beliefs.h"
#include "plans/native_imagination.h"

// A set of facts crosses as a list of their numbers.
template <>
struct pybind11::detail::type_caster<ootd::plans::FactSet> {
  using Listed = make_caster<std::vector<uint32_t>>;
  PYBIND11_TYPE_CASTER(ootd::plans::FactSet, const_name("list[int]"));

  bool load(handle source, bool convert) {
    Listed listed;
    if (!listed.load(source, convert)) return false;
    const auto& facts = cast_op<std::vector<uint32_t>&>(listed);
    value = ootd::plans::FactSet(std::vector<ootd::plans::Fact>(facts.begin(), facts.end()));
    return true;
  }
  static handle cast(const ootd::plans::FactSet& facts, return_value_policy, handle) {
    return pybind11::cast(facts.listed()).release();
  }
};

namespace ootd::plans {
namespace {

using model::as_array;
using model::Indices;
using Floats = model::Array<float>;

// Sets a field from the attribute of the same name.
#define OOTD_READ(target, source, field) \
  target.field = source.attr(#field).cast<decltype(target.field)>()

Costs to_costs(const py::kwargs& amounts) {
  Costs costs;
  const auto read = [&](const char* name, auto& field) {
    field = amounts[name].cast<std::decay_t<decltype(field)>>();
  };
  read("REJECTION", costs.rejection);
  read("LOSS", costs.loss);
  read("DISCOVERY", costs.discovery);
  read("LONG_SHOT", costs.long_shot);
  read("FAINT", costs.faint);
  read("LIKELY", costs.likely);
  read("SURE", costs.sure);
  read("UNKNOWABLE", costs.unknowable);
  read("REPEAT", costs.repeat);
  read("FAILURE", costs.failure);
  read("IDLE_DISCOVERY", costs.idle_discovery);
  read("NEW_PLACE", costs.new_place);
  read("UNFINISHED", costs.unfinished);
  read("UNKNOWN_WAY", costs.unknown_way);
  read("GREED", costs.greed);
  read("ASIDE", costs.aside);
  read("WITH_TOOL", costs.with_tool);
  read("WITH_CHANGE", costs.with_change);
  read("ALIKE", costs.alike);
  read("PATIENCE", costs.patience);
  read("MAX_FAILURES", costs.max_failures);
  read("MAX_DEPARTURES", costs.max_departures);
  read("MAX_CHANGED", costs.max_changed);
  read("LEAVES", costs.leaves);
  read("MIN_PATIENCE", costs.min_patience);
  return costs;
}

Target to_target(py::handle given) {
  Target target;
  OOTD_READ(target, given, max_risk);
  OOTD_READ(target, given, prize);
  OOTD_READ(target, given, suffices);
  OOTD_READ(target, given, explores);
  return target;
}

Belief to_belief(const Indices& edges, py::handle scores) {
  return {model::triples_in(edges), model::scores_in(scores)};
}

// The functions borrow `given`, and take the GIL.
Caller to_caller(py::handle given) {
  const auto has = [&](const char* name) { return !given.attr(name).is_none(); };
  Caller caller;
  OOTD_READ(caller, given, wanted);
  OOTD_READ(caller, given, note_facts);
  caller.spell = [=](const Commands& commands) {
    const py::gil_scoped_acquire gil;
    return given.attr("spell")(as_array(commands)).cast<std::vector<Command>>();
  };
  if (has("note_commands")) {
    caller.note_commands = [=](const Commands& commands) {
      const py::gil_scoped_acquire gil;
      given.attr("note_commands")(as_array(commands));
    };
  }
  if (has("heuristic")) {
    caller.heuristic = [=](const FactSet& facts, const FactSet& goal) {
      const py::gil_scoped_acquire gil;
      auto [moves, helpful] =
          given.attr("heuristic")(facts, goal).cast<std::pair<double, std::vector<Command>>>();
      return Estimate{moves, std::move(helpful)};
    };
  }
  return caller;
}

Query to_query(py::handle given, int64_t number) {
  Query query{to_target(given.attr("target"))};
  query.root =
      std::make_shared<Belief>(to_belief(Indices(given.attr("edges")), given.attr("scores")));
  query.root->number = number;
  query.outcomes = model::rows_in<Outcome>(Floats(given.attr("outcomes")));
  model::require(query.outcomes.size() == query.root->scores->outcomes.size(), "the outcomes");
  query.finds = model::flattened(Floats(given.attr("finds")));
  query.caller = to_caller(given);
  OOTD_READ(query, given, goal);
  OOTD_READ(query, given, avoids);
  OOTD_READ(query, given, effects);
  OOTD_READ(query, given, relations);
  OOTD_READ(query, given, place);
  OOTD_READ(query, given, numbers);
  OOTD_READ(query, given, foresees_discoveries);
  OOTD_READ(query, given, tried);
  OOTD_READ(query, given, rooms);
  OOTD_READ(query, given, visited);
  OOTD_READ(query, given, misses);
  OOTD_READ(query, given, is_missing);
  OOTD_READ(query, given, is_ruled_out);
  OOTD_READ(query, given, may_end_for_prize);
  return query;
}

// Any model, through the Python class of the same name. Roots have their queries' numbers.
class PythonImagination final : public Imagination {
 public:
  explicit PythonImagination(py::handle given) : given_(given) {}

  std::vector<BeliefPtr> imagine(const std::vector<Choice>& choices) override {
    if (choices.empty()) return {};
    const py::gil_scoped_acquire gil;
    std::vector<std::pair<int64_t, int64_t>> asked;
    for (const auto& [belief, place] : choices) asked.emplace_back(belief->number, place);
    std::vector<BeliefPtr> after;
    for (const py::handle step : given_.attr("imagine")(asked)) {
      const auto [number, edges, outcome] = step.cast<std::tuple<int64_t, Indices, Outcome>>();
      after.push_back(
          std::make_shared<Belief>(Belief{model::triples_in(edges), {}, outcome, number}));
    }
    model::require(after.size() == choices.size(), "the steps");
    return after;
  }

 private:
  void add_scores(const std::vector<BeliefPtr>& beliefs) override {
    const py::gil_scoped_acquire gil;
    for (const BeliefPtr& belief : beliefs) {
      belief->scores = model::scores_in(given_.attr("scores")(belief->number));
    }
  }

  const py::handle given_;
};

// `given` is a Python NativeImagination.
std::unique_ptr<Imagination> to_native(py::handle given, std::vector<Query>& queries) {
  std::vector<Origin> origins;
  for (const py::handle origin : given.attr("origins")) {
    const auto [slots, notes, corrections] =
        origin.cast<std::tuple<Indices, Indices, model::Corrections>>();
    queries.at(origins.size()).root->notes = model::triples_in(notes);
    origins.push_back({model::flattened(slots), corrections});
  }
  const auto tape = [&](const char* name) {
    const model::Tape& whole = given.attr(name).cast<const model::Tape&>();
    return whole.branch(whole.cpu().threads);
  };
  NativeModel model{tape("dynamics"), tape("heads"),
                    given.attr("grammar").cast<std::shared_ptr<model::Grammar>>()};
  OOTD_READ(model, given, note_kinds);
  OOTD_READ(model, given, min_scale);
  OOTD_READ(model, given, min_logit);
  OOTD_READ(model, given, doubtful);
  return std::make_unique<NativeImagination>(std::move(model), std::move(origins));
}

// A plan is its commands' places, and the numbers of their beliefs and of any end.
py::list search(const py::tuple& given, const Costs& costs, int64_t budget, py::handle model,
                bool is_native, py::handle poll) {
  std::vector<Query> queries;
  for (const py::handle query : given) queries.push_back(to_query(query, queries.size()));
  const auto imagination =
      is_native ? to_native(model, queries) : std::make_unique<PythonImagination>(model);
  std::vector<std::optional<Plan>> plans;
  {
    const py::gil_scoped_release no_gil;
    plans = find_plans(queries, costs, budget, *imagination, [&](int64_t steps) {
      const py::gil_scoped_acquire gil;  // and Python looks for signals as it runs `poll`
      poll(steps);
    });
  }
  py::list found;
  for (const std::optional<Plan>& plan : plans) {
    if (!plan) {
      found.append(py::none());
      continue;
    }
    Index places, numbers;
    for (const auto& [belief, place] : plan->steps) {
      places.push_back(place);
      numbers.push_back(belief->number);
    }
    if (plan->end) numbers.push_back(plan->end->number);
    found.append(py::make_tuple(places, numbers));
  }
  return found;
}

std::vector<int64_t> numbers_of(const Effects::Some& effects) {
  std::vector<int64_t> numbers;
  for (const Effect* effect : effects) numbers.push_back(effect->number);
  return numbers;
}

void bind_effects(py::module_& module) {
  using Words = std::array<Word, 3>;
  py::class_<Effects, std::shared_ptr<Effects>>(module, "Effects")
      .def(py::init())
      .def("add_word",
           [](Effects& self, const py::bytes& spelling, Word kind, int64_t count, bool is_constant,
              bool is_counting) {
             self.symbols.add_word({spelling, kind, count, is_constant, is_counting});
           })
      .def("fact", [](Effects& self, Word subject, Word relation,
                      Word target) { return self.symbols.fact({subject, relation, target}); })
      .def("words",
           [](const Effects& self, Fact fact) {
             const auto& [subject, relation, target] = self.symbols.triple(fact);
             return Words{subject, relation, target};
           })
      .def("declare",
           [](Effects& self, uint32_t command, FactSet needs, FactSet adds, FactSet deletes,
              double cost,
              Changes counts) { self.declare({command, needs, adds, deletes, cost, counts}); })
      .def("__len__", [](const Effects& self) { return self.all().size(); })
      .def("effect",
           [](const Effects& self, size_t number) {
             const Effect& it = self.all().at(number);
             return py::make_tuple(it.command, it.needs, it.adds, it.deletes, it.cost, it.counts);
           })
      .def("adding", [](const Effects& self, Fact fact) { return numbers_of(self.adding(fact)); })
      .def("changing", [](const Effects& self,
                          Quantity quantity) { return numbers_of(self.changing(quantity)); })
      .def("expected",
           [](const Effects& self, Command command, const FactSet& facts) {
             const Effect* effect = self.expected(command, facts);
             return effect ? std::optional(effect->number) : std::nullopt;
           })
      .def("relaxed_plan",
           [](const Effects& self, const FactSet& facts, const FactSet& goal, double unknown_way) {
             const auto [moves, helpful] = relaxed_plan(facts, goal, self, unknown_way);
             return py::make_tuple(moves, helpful);
           });
}

// For a pickle. Python's sets and keys cannot hold lists.
using CountRow = std::tuple<Index, Index, std::array<int64_t, 3>>;
using TriedParts = std::tuple<bool, std::vector<CountRow>, std::vector<std::pair<Index, Index>>,
                              std::set<int64_t>, std::set<int64_t>>;

TriedParts to_parts(const Tried& tried) {
  std::vector<CountRow> counts;
  for (const auto& [code, by_context] : tried.counts) {
    for (const auto& [context, count] : by_context) counts.emplace_back(code, context, count);
  }
  const std::vector results(tried.results.begin(), tried.results.end());
  return {tried.has_place, counts, results, tried.offered, tried.withheld};
}

Tried from_tried_parts(const TriedParts& parts) {
  const auto& [has_place, counts, results, offered, withheld] = parts;
  Tried tried{has_place, {}, {results.begin(), results.end()}, offered, withheld};
  for (const auto& [code, context, count] : counts) tried.counts[code][context] = count;
  return tried;
}

void bind_tried(py::module_& module) {
  // A method that takes a Try.
  const auto trying = [](auto work) {
    return [=](Tried& self, const Indices& edges, const Indices& code, float reward) {
      work(self, Try{model::triples_in(edges), model::flattened(code), reward});
    };
  };
  py::class_<Tried>(module, "Tried")
      .def(py::init([](bool has_place) { return Tried{has_place}; }),
           py::arg("has_place").noconvert())
      .def(py::init(&from_tried_parts))
      .def("__reduce__",
           [](const Tried& self) {
             return py::make_tuple(py::type::of<Tried>(), py::make_tuple(to_parts(self)));
           })
      .def("note_change", trying([](Tried& self, const Try& tried) { self.note(tried, true); }))
      .def("note_failure", trying([](Tried& self, const Try& tried) { self.note(tried, false); }))
      .def("note_departure", trying(std::mem_fn(&Tried::note_departure)))
      .def("note_withheld", trying(std::mem_fn(&Tried::note_withheld)))
      .def("note_result",
           [](Tried& self, const Indices& code, const Indices& edges) {
             self.note_result(model::flattened(code), model::triples_in(edges));
           })
      .def("note_offered",
           [](Tried& self, const Indices& commands) {
             self.note_offered(model::commands_in(commands));
           })
      .def("spent", [](const Tried& self, const Indices& edges, py::handle scores) {
        std::vector<bool> is_spent;
        for (const Tries& tries : self.of(to_belief(edges, scores))) {
          is_spent.push_back(tries.is_spent);
        }
        return is_spent;
      });
}

py::array_t<double> step_costs(py::handle given, const Costs& costs, const Tried& tried,
                               const Indices& edges, py::handle scores,
                               const Floats& given_outcomes) {
  const Target target = to_target(given);
  const Belief belief = to_belief(edges, scores);
  const auto outcomes = model::rows_in<Outcome>(given_outcomes);
  std::vector<double> all;
  for (const Tries& tries : tried.of(belief)) {
    const size_t at = all.size();
    all.push_back(target.step_cost(costs, outcomes.at(at), belief.scores->chance(at), tries));
  }
  return as_array(all);
}

py::array_t<float> risks(py::handle given, const Floats& outcomes, bool reaches_goal) {
  const Target target = to_target(given);
  std::vector<float> all;
  for (const Outcome& outcome : model::rows_in<Outcome>(outcomes)) {
    all.push_back(target.risk(outcome, reaches_goal));
  }
  return as_array(all);
}

}  // namespace

void bind_plans(py::module_& parent) {
  py::module_ module = parent.def_submodule("plans", "The search for plans.");
  py::class_<Costs>(module, "Costs").def(py::init(&to_costs));
  bind_effects(module);
  bind_tried(module);
  module.def("step_costs", step_costs);
  module.def("risks", risks);
  module.def("search", search);
}

}  // namespace ootd::plans
