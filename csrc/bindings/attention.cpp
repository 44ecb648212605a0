#include "attention/attention.h"

#include "bindings/call.h"

namespace ootd {
namespace {

// The arguments that both passes have.
struct AttentionCall : Call {
  Size rows{"objects"}, length{"tokens"}, width{"width"}, samples{"samples"};
  Attention attention;

  AttentionCall(py::handle objects, py::handle object_offsets, py::handle known, py::handle tokens,
                py::handle token_offsets, py::handle similarity)
      : Call(objects, "objects") {
    Size bounds{"samples + 1"}, three{"3", 3};
    attention.objects = input<float>(objects, "objects", {&rows, &width});
    attention.object_offsets = input<int64_t>(object_offsets, "object_offsets", {&bounds});
    attention.known = input<int64_t>(known, "known", {&rows});
    attention.tokens = input<float>(tokens, "tokens", {&length, &width});
    attention.token_offsets = input<int64_t>(token_offsets, "token_offsets", {&bounds});
    attention.similarity = input<float>(similarity, "similarity", {&three, &width});
    if (bounds == 0) throw py::value_error("object_offsets must not be empty: it starts with 0");
    attention.samples = samples.value = bounds - 1;
    attention.object_count = rows;
    attention.token_count = length;
    attention.width = width;
  }
};

py::tuple attend(py::handle objects, py::handle object_offsets, py::handle known, py::handle tokens,
                 py::handle token_offsets, py::handle similarity) {
  AttentionCall call(objects, object_offsets, known, tokens, token_offsets, similarity);
  const auto read = call.result<float>({call.rows, call.width});
  const auto attended = call.result<float>({call.samples, call.width});
  call.run([&](const auto& device) {
    attention_forward(device, call.attention, AttentionForward{read.data, attended.data});
  });
  return py::make_tuple(read.tensor, attended.tensor);
}

py::tuple attend_backward(py::handle objects, py::handle object_offsets, py::handle known,
                          py::handle tokens, py::handle token_offsets, py::handle similarity,
                          py::handle read, py::handle attended) {
  AttentionCall call(objects, object_offsets, known, tokens, token_offsets, similarity);
  const Result<float> results[] = {call.result<float>({call.rows, call.width}),
                                   call.result<float>({call.length, call.width}),
                                   call.result<float>({call.samples, 3, call.width})};
  const AttentionBackward pass{
      call.input<float>(read, "a gradient", {&call.rows, &call.width}),
      call.input<float>(attended, "a gradient", {&call.samples, &call.width}), results[0].data,
      results[1].data, results[2].data};
  call.run([&](const auto& device) { attention_backward(device, call.attention, pass); });
  return py::make_tuple(results[0].tensor, results[1].tensor, results[2].tensor);
}

}  // namespace

void bind_attention(py::module_& module) {
  module.def("attention", attend);
  module.def("attention_backward", attend_backward);
}

}  // namespace ootd
