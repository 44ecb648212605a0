// ootd._C.model: the native path of ootd/world/native_parts.py, which explains each call.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <array>
#include <optional>

#include "bindings/beliefs.h"
#include "bindings/call.h"
#include "model/dynamics.h"
#include "model/encoders.h"
#include "model/floats.h"
#include "model/heads.h"
#include "model/play.h"

namespace ootd::model {
namespace {

// Each of these copies what it is given, so that no tensor has to outlive a tape.

Index to_index(py::handle tensor) {
  Call call(tensor, "an index");
  Size count{"count"};
  const int64_t* values = call.on_cpu().input<int64_t>(tensor, "an index", {&count});
  return {values, values + count};
}

Triples to_triples(py::handle tensor) {
  Call call(tensor, "triples");
  Size count{"count"}, three{"3", 3};
  const int64_t* values = call.on_cpu().input<int64_t>(tensor, "triples", {&count, &three});
  const Edge* first = reinterpret_cast<const Edge*>(values);
  return {first, first + count};
}

Commands to_commands(py::handle tensor) {
  Call call(tensor, "commands");
  Size count{"count"}, width{"1 + arity"};
  const int64_t* codes = call.on_cpu().input<int64_t>(tensor, "commands", {&count, &width});
  require(width >= 3, "the commands");
  return {width, Index(codes, codes + count * width)};
}

Value to_value(const Tape& tape, py::handle tensor) {
  if (tensor.is_none()) return nullptr;
  Call call(tensor, "values");
  Size rows{"rows"}, width{"width"};
  const float* values = call.on_cpu().input<float>(tensor, "values", {&rows, &width});
  return tape.constant(values, rows, width);
}

Ragged to_ragged(py::handle rows, size_t count) {
  const Index offsets = to_index(rows.attr("offsets"));
  require(!offsets.empty() && static_cast<size_t>(offsets.back()) == count, "a batch");
  return ragged_at(offsets);
}

Graphs to_graphs(py::handle graphs) {
  Index slots = to_index(graphs.attr("slots"));
  Ragged rows = to_ragged(graphs.attr("rows"), slots.size());
  return {std::move(rows), std::move(slots), to_triples(graphs.attr("edges")),
          to_triples(graphs.attr("notes"))};
}

Texts to_texts(py::handle given) {
  const Index words = to_index(given.attr("words")), mentions = to_index(given.attr("mentions"));
  Texts texts{to_ragged(given.attr("rows"), words.size())};
  for (size_t i = 0; i < words.size(); ++i) texts.add_token(words[i], mentions.at(i));
  return texts;
}

Before to_before(py::handle graphs, py::handle actions, py::handle known) {
  Before before{to_graphs(graphs), to_commands(actions), flattened(known.cast<Array<int64_t>>())};
  require(before.known.size() == before.graphs.slots.size(), "a batch");
  return before;
}

std::shared_ptr<Grammar> to_grammar(py::handle given) {
  const auto index = [&](const char* name) { return to_index(given.attr(name).attr("long")()); };
  const auto number = [&](const char* name) { return given.attr(name).cast<int64_t>(); };
  const py::object placeholders = given.attr("placeholders");
  return std::make_shared<Grammar>(Grammar{
      to_texts(given.attr("templates")), index("places"), to_index(placeholders.attr("flatten")()),
      index("arity"), index("stems"), index("stops"), index("counting"), index("in_goal"),
      placeholders.attr("size")(1).cast<int64_t>(), number("trained"), number("constants"),
      number("numbers"), number("relations"), number("all_pairs"),
      given.attr("exclusions").attr("native").cast<Exclusions>()});
}

std::shared_ptr<Weights> to_weights(const py::dict& tensors) {
  const auto weights = std::make_shared<Weights>();
  for (const auto& [name, tensor] : tensors) {
    const Whole weight = whole(tensor);
    const int64_t matrices = weight.size / std::max<int64_t>(weight.rows * weight.width, 1);
    weights->add(name.cast<std::string>(), weight.data, matrices, weight.rows, weight.width);
  }
  return weights;
}

// The mean, the scale, the sample, and the added logits, if any, with their edges.
py::tuple as_tuple(const States& states) {
  const auto& [mean, scale, sample] = states.gaussian;
  return py::make_tuple(mean, scale, sample, states.added.logits, as_array(states.added.edges));
}

template <typename Work>
auto without_gil(Work work) {
  const py::gil_scoped_release release;
  return work();
}

// With `texts` it observes, and without them it imagines.
py::tuple step(Tape& tape, const Grammar& grammar, py::handle graphs, py::handle actions,
               py::handle known, py::handle texts, py::handle given_noise, float min_scale) {
  const Before before = to_before(graphs, actions, known);
  const auto answers = texts.is_none() ? std::optional<Texts>() : to_texts(texts);
  const Value noise = to_value(tape, given_noise);
  const auto [states, edges] = without_gil([&] {
    return answers ? observe(tape, grammar, before, *answers, noise, min_scale)
                   : imagine(tape, grammar, before, noise, min_scale);
  });
  return py::make_tuple(states, as_array(edges));
}

py::tuple distributions(Tape& tape, const Grammar& grammar, py::handle steps, py::handle known,
                        py::handle prior_noise, py::handle posterior_noise, float min_scale) {
  const Before before = to_before(steps.attr("graphs"), steps.attr("actions"), known);
  const Texts texts = to_texts(steps.attr("texts"));
  const Value noises[] = {to_value(tape, prior_noise), to_value(tape, posterior_noise)};
  const auto [prior, posterior] = without_gil([&] {
    Dynamics dynamics(tape, grammar, before, min_scale);
    return std::array{dynamics.prior(noises[0]), dynamics.posterior(texts, noises[1])};
  });
  return py::make_tuple(as_tuple(prior), as_tuple(posterior));
}

Reading read(Tape& tape, std::shared_ptr<Grammar> grammar, py::handle given) {
  Graphs graphs = to_graphs(given);
  return without_gil([&] { return Reading(tape, grammar, std::move(graphs)); });
}

py::tuple foresee(Tape& tape, std::shared_ptr<Grammar> grammar, py::handle given_graphs,
                  py::handle given, float least, float lead) {
  require(grammar != nullptr, "the grammar");
  const Graphs graphs = to_graphs(given_graphs);
  const auto commands = given.is_none() ? std::optional<Commands>() : to_commands(given);
  const Forecast found =
      without_gil([&] { return forecast(tape, grammar, graphs, commands, least, lead); });
  return py::make_tuple(as_array(found.commands), found.outcomes, found.values, found.chances);
}

auto predict(Tape& tape, const Reading& reading, py::handle given) {
  const Commands commands = to_commands(given);
  return without_gil([&] { return reading.predict(tape, commands); });
}

Value commands_loss(Tape& tape, const Reading& reading, py::handle given) {
  const Commands admissible = to_commands(given);
  return without_gil([&] { return reading.commands().loss(tape, admissible); });
}

auto tag_words(Tape& tape, const Grammar& grammar, py::handle given_rows, py::handle given) {
  const Index words = to_index(given);
  const Ragged rows = to_ragged(given_rows, words.size());
  return without_gil([&] { return tag(tape, rows, words, grammar.stems); });
}

void seed(Tape& tape, const Value& value, py::handle upstream) {
  require(value != nullptr, "a gradient");
  Call call(upstream, "a gradient");
  Size rows{"rows", value->rows}, width{"width", value->width};
  tape.seed(value, call.on_cpu().input<float>(upstream, "a gradient", {&rows, &width}));
}

py::buffer_info as_buffer(Matrix& value) {
  constexpr int64_t kSize = sizeof(float);
  return {value.data, {value.rows, value.width}, {value.width * kSize, kSize}};
}

}  // namespace
}  // namespace ootd::model

namespace ootd {

void bind_model(py::module_& parent) {
  using model::Tape;
  py::module_ module = parent.def_submodule("model", "The native path of the main network.");
  module.def("release_free_floats", model::release_free_floats);
  py::class_<model::Matrix, model::Value>(module, "Value", py::buffer_protocol())
      .def_buffer(model::as_buffer);
  py::class_<model::Weights, std::shared_ptr<model::Weights>>(module, "Weights")
      .def(py::init(&model::to_weights));
  py::class_<model::Grammar, std::shared_ptr<model::Grammar>>(module, "Grammar")
      .def(py::init(&model::to_grammar));
  py::class_<model::Reading>(module, "Reading");
  py::class_<Tape>(module, "Tape")
      .def(py::init([](std::shared_ptr<model::Weights> weights, bool records) {
             return std::make_unique<Tape>(current_cpu(), weights, records);
           }),
           py::arg("weights").none(false), py::arg("records"))
      .def("step", model::step)
      .def("distributions", model::distributions)
      .def("read", model::read, py::arg("grammar").none(false), py::arg("graphs"))
      .def("forecast", model::foresee)
      .def("predict", model::predict)
      .def("commands_loss", model::commands_loss)
      .def("tag", model::tag_words)
      .def("seed", model::seed)
      .def("backward", &Tape::backward, py::call_guard<py::gil_scoped_release>())
      .def_readonly("multiplications", &Tape::multiplications);
}

}  // namespace ootd
