#include "object_mlp/object_mlp.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// The arguments that both passes have.
struct MlpCall : Call {
  Size rows{"rows"}, slots{"slots"}, in{"input"}, hidden{"hidden"}, out{"2 * state"};
  Size state{"state"};
  ObjectMlp mlp;

  MlpCall(py::handle inputs, py::handle row_slots, py::handle hidden_weight,
          py::handle output_weight, py::handle noise)
      : Call(inputs, "inputs") {
    mlp.inputs = input<float>(inputs, "inputs", {&rows, &in});
    mlp.slots = input<int64_t>(row_slots, "slots", {&rows});
    mlp.hidden_weight = input<float>(hidden_weight, "hidden_weight", {&slots, &in, &hidden});
    mlp.output_weight = input<float>(output_weight, "output_weight", {&slots, &hidden, &out});
    if (out % 2 != 0) {
      throw py::value_error(
          "output_weight must have an even number of columns: means, then scales");
    }
    state.value = out / 2;
    mlp.noise = optional<float>(noise, "noise", {&rows, &state});
    mlp.rows = rows;
    mlp.slot_count = slots;
    mlp.input_size = in;
    mlp.hidden_size = hidden;
    mlp.state_size = state;
  }
};

py::tuple forward(py::handle inputs, py::handle slots, py::handle hidden_weight,
                  py::handle hidden_bias, py::handle output_weight, py::handle output_bias,
                  py::handle noise, float min_scale) {
  MlpCall call(inputs, slots, hidden_weight, output_weight, noise);
  const auto per_state = [&] { return call.result<float>({call.rows, call.state}); };
  const auto mean = per_state(), scale = per_state(), sample = per_state(), slope = per_state();
  const auto hidden = call.result<float>({call.rows, call.hidden});
  const MlpForward pass{call.input<float>(hidden_bias, "hidden_bias", {&call.slots, &call.hidden}),
                        call.input<float>(output_bias, "output_bias", {&call.slots, &call.out}),
                        min_scale,
                        mean.data,
                        scale.data,
                        sample.data,
                        hidden.data,
                        slope.data};
  call.run([&](const auto& device) { object_mlp_forward(device, call.mlp, pass); });
  return py::make_tuple(mean.tensor, scale.tensor, sample.tensor, hidden.tensor, slope.tensor);
}

py::tuple backward(py::handle inputs, py::handle slots, py::handle hidden_weight,
                   py::handle output_weight, py::handle noise, py::handle hidden, py::handle slope,
                   py::handle mean, py::handle scale, py::handle sample) {
  MlpCall call(inputs, slots, hidden_weight, output_weight, noise);
  const auto upstream = [&](py::handle gradient) {
    return call.optional<float>(gradient, "a gradient", {&call.rows, &call.state});
  };
  const Result<float> results[] = {call.result<float>({call.rows, call.in}),
                                   call.result<float>({call.slots, call.in, call.hidden}),
                                   call.result<float>({call.slots, call.hidden}),
                                   call.result<float>({call.slots, call.hidden, call.out}),
                                   call.result<float>({call.slots, call.out})};
  const MlpBackward pass{call.input<float>(hidden, "hidden", {&call.rows, &call.hidden}),
                         call.input<float>(slope, "slope", {&call.rows, &call.state}),
                         upstream(mean),
                         upstream(scale),
                         upstream(sample),
                         results[0].data,
                         results[1].data,
                         results[2].data,
                         results[3].data,
                         results[4].data};
  call.run([&](const auto& device) { object_mlp_backward(device, call.mlp, pass); });
  return py::make_tuple(results[0].tensor, results[1].tensor, results[2].tensor, results[3].tensor,
                        results[4].tensor);
}

}  // namespace

void bind_object_mlp(py::module_& module) {
  module.def("object_mlp", forward);
  module.def("object_mlp_backward", backward);
}

}  // namespace ootd
