#include "complex/complex.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// Bounds the number of draws, so that it fits an integer.
constexpr double kLargestRatio = 1e6;

Edges read_edges(Call& call, py::handle tensor, const char* name) {
  Size count{"edges"}, triple{"triple", 3};
  const int64_t* triples = call.input<int64_t>(tensor, name, {&count, &triple});
  return {reinterpret_cast<const Edge*>(triples), count};
}

Edges optional_edges(Call& call, py::handle tensor, const char* name) {
  return tensor.is_none() ? Edges{} : read_edges(call, tensor, name);
}

struct GradientResults {
  Result<float> states, parameters, added_logits;

  GraphGradients data() const { return {states.data, parameters.data, added_logits.data}; }
};

// The arguments that every ComplEx operator starts with.
struct GraphCall : Call {
  Graphs graphs;

  GraphCall(py::handle states, py::handle offsets, py::handle relations, py::handle bias,
            py::handle previous, py::handle bonus, py::handle added, py::handle added_logits)
      : Call(states, "states") {
    Size rows{"rows"}, width{"width"}, bounds{"graphs + 1"}, relation_count{"relations"};
    graphs.states = input<float>(states, "states", {&rows, &width});
    graphs.offsets = input<int64_t>(offsets, "offsets", {&bounds});
    graphs.relations = input<float>(relations, "relations", {&relation_count, &width});
    graphs.bias = input<float>(bias, "bias", {&relation_count});
    graphs.bonus = optional<float>(bonus, "bonus", {&relation_count});
    graphs.previous = optional_edges(*this, previous, "previous");
    if (added.is_none() != added_logits.is_none()) {
      throw py::value_error("added and added_logits must be given together");
    }
    graphs.added = optional_edges(*this, added, "added");
    Size added_count{"added", graphs.added.count};
    graphs.added_logits = optional<float>(added_logits, "added_logits", {&added_count});
    if (bounds == 0) throw py::value_error("offsets must not be empty: it starts with 0");
    if (width % 2 != 0) {
      throw py::value_error("states must have an even width: real parts, then imaginary parts");
    }
    graphs.count = bounds - 1;
    graphs.rows = rows;
    graphs.relation_count = relation_count;
    graphs.width = width;
  }

  // All are empty unless `wanted`.
  GradientResults gradients(bool wanted) {
    return {
        result<float>({wanted ? graphs.rows : 0, graphs.width}),
        result<float>({wanted ? graphs.count : 0, graphs.relation_count, graphs.parameter_width()}),
        result<float>({wanted ? graphs.added.count : 0})};
  }

  // Runs kernel(device, loss), and returns the values and the gradients.
  template <typename Kernel>
  py::tuple loss(py::handle positives, bool differentiate, Kernel kernel) {
    const auto values = result<float>({graphs.count});
    const GradientResults found = gradients(differentiate);
    const Loss loss{read_edges(*this, positives, "edges"), values.data, differentiate,
                    found.data()};
    run([&](const auto& device) { kernel(device, loss); });
    return py::make_tuple(values.tensor, found.states.tensor, found.parameters.tensor,
                          found.added_logits.tensor);
  }
};

py::object scores(GraphCall& call) {
  const Graphs& graphs = call.graphs;
  const int64_t side = call.run([&](const auto& device) { return largest_graph(device, graphs); });
  const auto result = call.result<float>({graphs.count, graphs.relation_count, side, side});
  call.run([&](const auto& device) { complex_scores(device, graphs, {result.data, side}); });
  return result.tensor;
}

py::tuple scores_backward(GraphCall& call, py::handle gradient) {
  const Graphs& graphs = call.graphs;
  Size count{"graphs", graphs.count}, relations{"relations", graphs.relation_count}, side{"side"};
  const Dense<const float> upstream{
      call.input<float>(gradient, "the gradient", {&count, &relations, &side, &side}), side};
  const GradientResults found = call.gradients(true);
  const GraphGradients gradients = found.data();
  call.run(
      [&](const auto& device) { complex_scores_backward(device, graphs, upstream, gradients); });
  return py::make_tuple(found.states.tensor, found.parameters.tensor, found.added_logits.tensor);
}

py::tuple exact_loss(GraphCall& call, py::handle edges, bool differentiate) {
  return call.loss(edges, differentiate, [&](const auto& device, const Loss& loss) {
    complex_exact_loss(device, call.graphs, loss);
  });
}

py::tuple resampled_loss(GraphCall& call, py::handle edges, bool differentiate, int64_t seed,
                         double ratio, bool importance) {
  if (!(ratio > 0 && ratio <= kLargestRatio)) {
    throw py::value_error("ratio must be above 0 and at most a million");
  }
  const Resampling resampling{static_cast<uint64_t>(seed), ratio, importance};
  return call.loss(edges, differentiate, [&](const auto& device, const Loss& loss) {
    complex_resampled_loss(device, call.graphs, loss, resampling);
  });
}

py::object decode(GraphCall& call, float threshold) {
  Result<int64_t> edges;
  const AllocateEdges allocate = [&](int64_t count) {
    const py::gil_scoped_acquire acquire;
    edges = call.result<int64_t>({count, 3});
    return reinterpret_cast<Edge*>(edges.data);
  };
  call.run([&](const auto& device) { complex_decode(device, call.graphs, threshold, allocate); });
  return edges.tensor;
}

py::tuple weigh(py::handle states, py::handle offsets, py::handle parameters, py::handle added,
                py::handle added_logits, py::handle upstream) {
  Call call(states, "states");
  Size rows{"rows"}, width{"width"}, count{"graphs"}, relations{"relations"}, each{"width + 2"};
  Weighing weighing;
  weighing.states = call.input<float>(states, "states", {&rows, &width});
  weighing.parameters = call.input<float>(parameters, "parameters", {&count, &relations, &each});
  Size bounds{"graphs + 1", count + 1};
  weighing.offsets = call.input<int64_t>(offsets, "offsets", {&bounds});
  weighing.upstream = call.input<float>(upstream, "a gradient", {&count});
  weighing.added = optional_edges(call, added, "added");
  Size added_count{"added", weighing.added.count};
  weighing.added_logits = call.input<float>(added_logits, "added_logits", {&added_count});
  const auto weighed = call.result<float>({rows, width});
  const auto sums = call.result<float>({relations, each});
  const auto weighed_added = call.result<float>({added_count});
  weighing.count = count;
  weighing.rows = rows;
  weighing.width = width;
  weighing.parameter_count = relations * each;
  weighing.state_gradients = weighed.data;
  weighing.parameter_sums = sums.data;
  weighing.added_gradients = weighed_added.data;
  call.run([&](const auto& device) { complex_weigh(device, weighing); });
  return py::make_tuple(weighed.tensor, sums.tensor, weighed_added.tensor);
}

template <typename Returned, typename... Rest>
auto taking_graphs(Returned (*function)(GraphCall&, Rest...)) {
  return [function](py::handle states, py::handle offsets, py::handle relations, py::handle bias,
                    py::handle previous, py::handle bonus, py::handle added,
                    py::handle added_logits, Rest... rest) {
    GraphCall call(states, offsets, relations, bias, previous, bonus, added, added_logits);
    return function(call, rest...);
  };
}

}  // namespace

void bind_complex(py::module_& module) {
  module.def("complex_scores", taking_graphs(scores));
  module.def("complex_scores_backward", taking_graphs(scores_backward));
  module.def("complex_exact_loss", taking_graphs(exact_loss));
  module.def("complex_resampled_loss", taking_graphs(resampled_loss));
  module.def("complex_weigh", weigh);
  module.def("complex_decode", taking_graphs(decode));
}

}  // namespace ootd
