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
  const Result<float> results[] = {each(), each(), each(), each()};
  const Gaussians<float> gradients{results[0].data, results[1].data, results[2].data,
                                   results[3].data};
  call.run_on_cpu(divergence_backward, call.divergence, upstream, gradients);
  return py::make_tuple(results[0].tensor, results[1].tensor, results[2].tensor, results[3].tensor);
}

}  // namespace

void bind_learning(py::module_& module) {
  module.def("divergence", diverge);
  module.def("divergence_backward", diverge_backward);
  module.def("fill_normal", [](py::handle tensor, uint64_t seed) {
    const Whole noise = whole(tensor);
    fill_normal(current_cpu(), seed, noise.size, noise.data);
  });
}

}  // namespace ootd
