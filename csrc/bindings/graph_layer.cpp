#include "graph_layer/graph_layer.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// The arguments that both passes have.
struct LayerCall : Call {
  Size rows{"rows"}, width{"width"}, terms{"(1 + bases) * width"}, scales{"bases * width"};
  Size edge_count{"edges"}, relations{"relations"}, two{"2", 2}, three{"3", 3};
  GraphLayer layer;

  LayerCall(py::handle nodes, py::handle edges, py::handle weight, py::handle coefficients,
            py::handle gain)
      : Call(nodes, "nodes") {
    layer.nodes = input<float>(nodes, "nodes", {&rows, &width});
    layer.edges = input<int64_t>(edges, "edges", {&edge_count, &three});
    layer.weight = input<float>(weight, "weight", {&width, &terms});
    if (width == 0 || terms < width || terms % width != 0) {
      throw py::value_error("weight must have a whole number of columns for each of its rows");
    }
    scales.value = terms - width;
    layer.coefficients = input<float>(coefficients, "coefficients", {&relations, &two, &scales});
    layer.gain = input<float>(gain, "gain", {&width});
    layer.rows = rows;
    layer.width = width;
    layer.bases = scales / width;
    layer.edge_count = edge_count;
    layer.relations = relations;
  }
};

py::tuple layer_forward(py::handle nodes, py::handle edges, py::handle weight, py::handle bias,
                        py::handle coefficients, py::handle gain, py::handle shift) {
  LayerCall call(nodes, edges, weight, coefficients, gain);
  const auto projected = call.result<float>({call.rows, call.terms});
  const auto result = call.result<float>({call.rows, call.width});
  const GraphForward pass{call.input<float>(bias, "bias", {&call.terms}),
                          call.input<float>(shift, "shift", {&call.width}), projected.data,
                          result.data};
  call.run([&](const auto& device) { graph_layer_forward(device, call.layer, pass); });
  return py::make_tuple(result.tensor, projected.tensor);
}

py::tuple layer_backward(py::handle nodes, py::handle edges, py::handle weight,
                         py::handle coefficients, py::handle gain, py::handle projected,
                         py::handle upstream) {
  LayerCall call(nodes, edges, weight, coefficients, gain);
  const auto scratch = call.result<float>({call.rows, call.terms});
  const Result<float> results[] = {call.result<float>({call.rows, call.width}),
                                   call.result<float>({call.width, call.terms}),
                                   call.result<float>({call.terms}),
                                   call.result<float>({call.relations, 2, call.scales}),
                                   call.result<float>({call.width}),
                                   call.result<float>({call.width})};
  const GraphBackward pass{call.input<float>(projected, "projected", {&call.rows, &call.terms}),
                           call.input<float>(upstream, "a gradient", {&call.rows, &call.width}),
                           scratch.data,
                           results[0].data,
                           results[1].data,
                           results[2].data,
                           results[3].data,
                           results[4].data,
                           results[5].data};
  call.run([&](const auto& device) { graph_layer_backward(device, call.layer, pass); });
  return py::make_tuple(results[0].tensor, results[1].tensor, results[2].tensor, results[3].tensor,
                        results[4].tensor, results[5].tensor);
}

}  // namespace

void bind_graph_layer(py::module_& module) {
  module.def("graph_layer", layer_forward);
  module.def("graph_layer_backward", layer_backward);
}

}  // namespace ootd
