#include "learning/learning.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// The arguments that both passes have.
struct DivergenceCall : Call {
  Size rows{"rows"}, width{"width"};
  Divergence divergence;

  DivergenceCall(py::handle mean, py::handle scale, py::handle prior_mean, py::handle prior_scale)
      : Call(mean, "mean") {
    divergence.of = {input<float>(mean, "mean", {&rows, &width}),
                     input<float>(scale, "scale", {&rows, &width}),
                     input<float>(prior_mean, "prior_mean", {&rows, &width}),
                     input<float>(prior_scale, "prior_scale", {&rows, &width})};
    divergence.rows = rows;
    divergence.width = width;
  }
};

py::object diverge(py::handle mean, py::handle scale, py::handle prior_mean,
                   py::handle prior_scale) {
  DivergenceCall call(mean, scale, prior_mean, prior_scale);
  const auto result = call.result<float>({call.rows});
  call.run_on_cpu(divergence_forward, call.divergence, result.data);
  return result.tensor;
}

py::tuple diverge_backward(py::handle mean, py::handle scale, py::handle prior_mean,
                           py::handle prior_scale, py::handle gradient) {
  DivergenceCall call(mean, scale, prior_mean, prior_scale);
  const float* upstream = call.input<float>(gradient, "a gradient", {&call.rows});
  const auto each = [&] { return call.result<float>({call.rows, call.width}); };
  const Result<float> own[] = {each(), each(), each(), each()};
  const Gaussians<float> gradients{own[0].data, own[1].data, own[2].data, own[3].data};
  call.run_on_cpu(divergence_backward, call.divergence, upstream, gradients);
  return py::make_tuple(own[0].tensor, own[1].tensor, own[2].tensor, own[3].tensor);
}

// Each of `parameters` is its weights, their gradient, and Adam's means, squares and steps.
float descend(const py::list& parameters, float rate, float decay, float largest_norm,
              float first_beta, float second_beta, float epsilon) {
  std::vector<Parameter> all;
  for (const py::handle given : parameters) {
    const auto tensors = given.cast<py::tuple>();
    const Whole weights = whole(tensors[0]), steps = whole(tensors[4], 1);
    const auto like = [&](int place) { return whole(tensors[place], weights.size).data; };
    const float own_decay = weights.dimensions > 1 ? decay : 0;
    all.push_back({weights.size, weights.data, like(1), like(2), like(3), steps.data, own_decay});
  }
  const Cpu cpu = current_cpu();
  const py::gil_scoped_release release;
  return adamw(cpu, all, {rate, largest_norm, first_beta, second_beta, epsilon});
}

}  // namespace

void bind_learning(py::module_& module) {
  module.def("divergence", diverge);
  module.def("divergence_backward", diverge_backward);
  module.def("adamw", descend);
  module.def("fill_normal", [](py::handle tensor, uint64_t seed) {
    const Whole own = whole(tensor);
    fill_normal(current_cpu(), seed, own.size, own.data);
  });
}

}  // namespace ootd
