#include "linear/linear.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// The arguments that both passes have.
struct LinearCall : Call {
  Size rows{"rows"}, in{"input"}, out{"output"};
  Linear layer;

  LinearCall(py::handle inputs, py::handle weight) : Call(inputs, "inputs") {
    layer.inputs = input<float>(inputs, "inputs", {&rows, &in});
    layer.weight = input<float>(weight, "weight", {&out, &in});
    layer.rows = rows;
    layer.input_size = in;
    layer.output_size = out;
  }
};

py::object apply_linear(py::handle inputs, py::handle weight, py::handle bias, bool rectify) {
  LinearCall call(inputs, weight);
  const float* initial = call.optional<float>(bias, "bias", {&call.out});
  const auto result = call.result<float>({call.rows, call.out});
  call.run_on_cpu(linear_forward, call.layer, initial, rectify, result.data);
  return result.tensor;
}

py::tuple differentiate_linear(py::handle inputs, py::handle weight, py::handle rectified,
                               py::handle upstream) {
  LinearCall call(inputs, weight);
  const Result<float> results[] = {call.result<float>({call.rows, call.in}),
                                   call.result<float>({call.out, call.in}),
                                   call.result<float>({call.out})};
  const LinearBackward pass{call.optional<float>(rectified, "rectified", {&call.rows, &call.out}),
                            call.input<float>(upstream, "a gradient", {&call.rows, &call.out}),
                            results[0].data, results[1].data, results[2].data};
  call.run_on_cpu(linear_backward, call.layer, pass);
  return py::make_tuple(results[0].tensor, results[1].tensor, results[2].tensor);
}

}  // namespace

void bind_linear(py::module_& module) {
  module.def("linear", apply_linear);
  module.def("linear_backward", differentiate_linear);
}

}  // namespace ootd
