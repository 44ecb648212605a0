// ootd._C.model.Expander, for ootd/planning/native_expansion.py.
#include "model/lookahead.h"

#include <pybind11/stl.h>

#include <cstring>
#include <mutex>

#include "bindings/arrays.h"
#include "bindings/call.h"
#include "bindings/native_model.h"

namespace ootd::model {
namespace {

// Arrays cross as their bytes, which is also how the counts of repeats name states and commands.
template <typename T>
std::vector<T> unpacked(std::string_view bytes) {
  require(bytes.size() % sizeof(T) == 0, "an array");
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <typename T>
py::bytes packed(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename... Vectors>
void unpack(const py::tuple& parts, Vectors&... vectors) {
  size_t next = 0;
  ((vectors = unpacked<typename Vectors::value_type>(parts[next++].cast<std::string_view>())), ...);
}

Repeats to_repeats(const py::dict& in_state, const py::dict& fruitless, const py::dict& in_room) {
  const auto state = [](py::handle own) { return digest(own.cast<std::string_view>()); };
  const auto command = [](py::handle own) {
    return unpacked<Edge>(own.cast<std::string_view>()).at(0);
  };
  Repeats repeats;
  for (const auto& [key, counts] : in_state) {
    auto& own = repeats.in_state[state(key)];
    for (const auto& [tried, uses] : counts.cast<py::dict>())
      own[command(tried)] = uses.cast<float>();
  }
  for (const auto& [key, commands] : fruitless) {
    for (py::handle tried : commands) repeats.fruitless[state(key)].push_back(command(tried));
  }
  repeats.in_room = in_room.cast<decltype(repeats.in_room)>();
  return repeats;
}

// A search uses it without the GIL.
struct GuardedExpander {
  explicit GuardedExpander(const Wishes& wishes) : expander(wishes) {}

  template <typename Work>
  auto use(Work work) {
    const std::lock_guard lock(mutex);
    return work(expander);
  }

  Expander expander;
  std::mutex mutex;
};

int64_t add_root(GuardedExpander& self, int64_t seat, std::shared_ptr<Grammar> grammar,
                 const py::tuple& arrays, const py::dict& in_state, const py::dict& fruitless,
                 const py::dict& in_room) {
  Game game{grammar, {}, to_repeats(in_state, fruitless, in_room)};
  Sight sight;
  std::vector<float> values;
  unpack(arrays, game.slots, sight.edges, sight.commands, sight.outcomes, values, sight.chances);
  require(grammar && values.size() == sight.commands.size(), "a belief's scores");
  return self.use([&](Expander& own) {
    return own.add_root(seat, std::move(game), std::move(sight), values.data());
  });
}

NativeModel as_model(std::shared_ptr<GuardedExpander> self, std::shared_ptr<Weights> dynamics,
                     std::shared_ptr<Weights> heads, float min_scale, float least,
                     std::optional<float> lead) {
  require(self && dynamics && heads, "a model");
  return {[=, cpu = current_cpu()](const mcts::Request& request) {
    Tape first(cpu, dynamics, false), second(cpu, heads, false);
    const Networks networks{first, second, min_scale, {least, lead}};
    return self->use([&](Expander& own) { return own.expand(request, networks); });
  }};
}

py::tuple save(GuardedExpander& self) {
  const auto [nodes, numbered] =
      self.use([](Expander& own) { return std::pair(own.nodes, own.numbered); });
  py::list rows;
  for (const auto& [state, node] : nodes) {
    const Sight& own = *node.sight;
    const py::tuple arrays = py::make_tuple(
        packed(own.edges), packed(own.commands), packed(own.outcomes), packed(own.chances),
        packed(own.estimates), packed(node.penalties), packed(node.trail));
    rows.append(py::make_tuple(state, node.seat, node.counts_repeats, arrays));
  }
  return py::make_tuple(rows, numbered);
}

void restore(GuardedExpander& self,
             const std::vector<std::tuple<int64_t, int64_t, bool, py::tuple>>& rows,
             int64_t numbered) {
  std::unordered_map<int64_t, Node> nodes;
  for (const auto& [state, seat, counts_repeats, arrays] : rows) {
    const auto own = std::make_shared<Sight>();
    Node& node = nodes[state] = {own, seat, counts_repeats};
    unpack(arrays, own->edges, own->commands, own->outcomes, own->chances, own->estimates,
           node.penalties, node.trail);
    require(!node.trail.empty(), "a node");
  }
  self.use([&](Expander& own) {
    own.nodes = std::move(nodes);
    own.numbered = numbered;
  });
}

}  // namespace
}  // namespace ootd::model

namespace ootd {

void bind_lookahead(py::module_& parent) {
  using model::Expander;
  using Guarded = model::GuardedExpander;
  py::module_ module = parent.attr("model");
  py::class_<NativeModel>(module, "NativeModel");
  py::class_<Guarded, std::shared_ptr<Guarded>>(module, "Expander")
      .def(py::init([](py::handle incentives, float discount, bool has_q, bool exploring) {
        const auto number = [&](const char* name) { return incentives.attr(name).cast<float>(); };
        return std::make_shared<Guarded>(model::Wishes{
            number("winning_bonus"), number("losing_penalty"), number("discovery_bonus"),
            number("repeat_penalty"), number("most_risk"), discount, has_q, exploring});
      }))
      .def("add_root", model::add_root)
      .def("start",
           [](Guarded& self, int64_t state) {
             return to_array(self.use([&](Expander& own) { return own.start(state); }));
           })
      .def("agree",
           [](Guarded& self, int64_t imagined, int64_t real) {
             return self.use([&](Expander& own) { return own.agree(imagined, real); });
           })
      .def("keep",
           [](Guarded& self, const model::Index& states) {
             self.use([&](Expander& own) { own.keep(states); });
           })
      .def("model", model::as_model)
      .def("save", model::save)
      .def("restore", model::restore);
}

}  // namespace ootd
