// ootd._C.mcts: arrays in and out, the GIL, and who may touch a tree when.
#include "mcts/tree.h"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "bindings/arrays.h"
#include "mcts/search.h"

namespace py = pybind11;

namespace ootd {
namespace {

// A search works on its trees without the GIL, so nothing else may use them until it returns.
// `searching` is read and written only under the GIL.
struct GuardedTree {
  mcts::Tree tree;
  py::object settings;  // the SearchSettings, for a pickle
  bool searching = false;

  mcts::Tree& idle() {
    if (searching) throw std::runtime_error("this tree cannot be used while it is being searched");
    return tree;
  }
};

// Marks trees as being searched for as long as it lives.
class Claims {
 public:
  Claims() = default;
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims() {
    for (GuardedTree* guarded : claimed_) guarded->searching = false;
  }

  mcts::Tree& add(GuardedTree& guarded) {
    for (size_t index = 0; guarded.searching && index < claimed_.size(); ++index) {
      if (claimed_[index] == &guarded) throw py::value_error("the same tree was given twice");
    }
    mcts::Tree& tree = guarded.idle();
    claimed_.push_back(&guarded);
    guarded.searching = true;
    return tree;
  }

 private:
  std::vector<GuardedTree*> claimed_;
};

// One field of `count` adjacent nodes or edges.
template <typename Row, typename Field>
py::array_t<Field> column(const Row* rows, int64_t count, Field Row::* field) {
  py::array_t<Field> array(count);
  Field* out = array.mutable_data();
  for (int64_t row = 0; row < count; ++row) out[row] = rows[row].*field;
  return array;
}

// `index` is a position in states().
template <auto field>
auto edge_column(GuardedTree& guarded, size_t index) {
  const mcts::Tree& tree = guarded.idle();
  const mcts::Node& node = tree.nodes().at(index);
  return column(tree.edges().data() + node.first_edge, node.edge_count, field);
}

mcts::Backup to_backup(const std::string& name) {
  if (name == "mean") return mcts::Backup::kMean;
  if (name == "sarsa") return mcts::Backup::kSarsa;
  if (name == "max") return mcts::Backup::kMax;
  throw py::value_error("unknown backup: " + name);
}

mcts::Settings to_settings(py::handle settings) {
  return {settings.attr("simulations").cast<int64_t>(),
          settings.attr("leaves").cast<int64_t>(),
          settings.attr("exploration").cast<double>(),
          settings.attr("discount").cast<double>(),
          settings.attr("virtual_loss").cast<double>(),
          settings.attr("max_depth").cast<int64_t>(),
          to_backup(settings.attr("backup").cast<std::string>()),
          settings.attr("trace_decay").cast<double>(),
          settings.attr("step_size").cast<double>(),
          settings.attr("normalise").cast<bool>()};
}

// The fields of a Node and of an Edge, in their order, but for the lists.
using NodeRow =
    std::tuple<int64_t, int64_t, int64_t, double, double, bool, int64_t, int64_t, int64_t>;
using EdgeRow = std::tuple<double, int64_t, int64_t, int64_t>;
using Parts = std::tuple<py::object, uint64_t, std::vector<NodeRow>, std::vector<EdgeRow>>;

Parts to_parts(GuardedTree& guarded) {
  const mcts::Tree& tree = guarded.idle();
  std::vector<NodeRow> nodes;
  for (const mcts::Node& node : tree.nodes()) {
    nodes.emplace_back(node.state, node.parent.node, node.parent.edge, node.reward, node.value,
                       node.ended, node.first_edge, node.edge_count, node.playouts);
  }
  std::vector<EdgeRow> edges;
  for (const mcts::Edge& edge : tree.edges()) {
    edges.emplace_back(edge.value, edge.visits, edge.pending, edge.child);
  }
  return {guarded.settings, tree.random().state(), std::move(nodes), std::move(edges)};
}

GuardedTree from_parts(const Parts& parts) {
  const auto& [settings, random, node_rows, edge_rows] = parts;
  std::vector<mcts::Node> nodes;
  for (const auto& [state, node, edge, reward, value, ended, first, count, playouts] : node_rows) {
    nodes.push_back({state, {node, edge}, reward, value, ended, first, count, playouts});
  }
  std::vector<mcts::Edge> edges;
  for (const auto& [value, visits, pending, child] : edge_rows) {
    edges.push_back({value, visits, child, static_cast<int32_t>(pending)});
  }
  return {{to_settings(settings), mcts::Random::at(random), std::move(nodes), std::move(edges)},
          settings};
}

mcts::Expansion to_expansion(const py::object& answer) {
  if (!py::isinstance<py::tuple>(answer) || py::len(answer) != 6) {
    throw py::type_error(std::string("the model must return an Expansion, got ") +
                         Py_TYPE(answer.ptr())->tp_name);
  }
  const auto fields = py::reinterpret_borrow<py::tuple>(answer);
  return {to_vector<int64_t>("Expansion.states", fields[0]),
          to_vector<double>("Expansion.rewards", fields[1]),
          to_vector<bool>("Expansion.ended", fields[2]),
          to_vector<double>("Expansion.values", fields[3]),
          to_vector<int64_t>("Expansion.action_counts", fields[4]),
          to_vector<double>("Expansion.action_values", fields[5])};
}

std::vector<double> to_penalties(py::handle source, const mcts::Tree& tree, size_t index) {
  const std::string name = "penalties[" + std::to_string(index) + "]";
  std::vector<double> penalties = to_vector<double>(name.c_str(), source);
  const auto actions = static_cast<size_t>(tree.nodes()[mcts::kRoot].edge_count);
  if (penalties.size() != actions) {
    throw py::value_error(name + " has " + std::to_string(penalties.size()) +
                          " entries, but the root has " + std::to_string(actions) + " actions");
  }
  mcts::require_finite(name.c_str(), penalties, 0, actions);
  return penalties;
}

// Tuples, so that the model cannot free a tree by changing the caller's list.
void search(const py::tuple& trees, const py::object& model,
            const std::optional<py::tuple>& penalties) {
  if (penalties && penalties->size() != trees.size()) {
    throw py::value_error("penalties has " + std::to_string(penalties->size()) + " arrays for " +
                          std::to_string(trees.size()) + " trees");
  }
  Claims claims;
  std::vector<mcts::Root> roots;
  for (size_t index = 0; index < trees.size(); ++index) {
    mcts::Tree& tree = claims.add(trees[index].cast<GuardedTree&>());
    roots.push_back({&tree, {}});
    if (penalties) roots.back().penalties = to_penalties((*penalties)[index], tree, index);
  }

  const auto ask = [&](const mcts::Request& request) {
    const py::gil_scoped_acquire gil;
    return to_expansion(model(to_array(request.parents), to_array(request.actions)));
  };
  const auto check_signals = [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  const py::gil_scoped_release no_gil;
  mcts::search(roots, ask, check_signals);
}

}  // namespace

void bind_tree(py::module_& parent) {
  py::module_ module = parent.def_submodule("mcts", "The search tree behind ootd.planning.");
  py::class_<GuardedTree>(module, "Tree")
      .def(py::init([](int64_t state, py::handle values, py::object settings, uint64_t seed) {
        return GuardedTree{
            {state, to_vector<double>("action_values", values), to_settings(settings), seed},
            settings};
      }))
      .def(py::init(&from_parts))
      // Not py::pickle, with which the protocols 0 and 1 abort the interpreter.
      .def("__reduce__",
           [](GuardedTree& self) {
             return py::make_tuple(py::type::of<GuardedTree>(), py::make_tuple(to_parts(self)));
           })
      .def("state", [](GuardedTree& self) { return self.idle().nodes()[mcts::kRoot].state; })
      .def("states",
           [](GuardedTree& self) {
             const std::vector<mcts::Node>& nodes = self.idle().nodes();
             return column(nodes.data(), nodes.size(), &mcts::Node::state);
           })
      .def("visits", &edge_column<&mcts::Edge::visits>, py::arg("node") = mcts::kRoot)
      .def("values", &edge_column<&mcts::Edge::value>, py::arg("node") = mcts::kRoot)
      .def("origin",
           [](GuardedTree& self, size_t index) {
             const std::vector<mcts::Node>& nodes = self.idle().nodes();
             const auto [node, edge] = nodes.at(index).parent;
             return std::pair(node, node == mcts::kNone ? edge : edge - nodes[node].first_edge);
           })
      .def("child", [](GuardedTree& self, int64_t action) { return self.idle().child(action); })
      .def("move", [](GuardedTree& self, int64_t action) { return self.idle().move(action); });
  module.def("search", &search);
}

}  // namespace ootd
