#include "model/dynamics.h"

#include "model/encoders.h"

namespace ootd::model {

Dynamics::Dynamics(Tape& tape, const Grammar& grammar, const Before& before, float min_scale)
    : tape_(tape),
      grammar_(grammar),
      before_(before),
      rows_(before.graphs.rows),
      min_scale_(min_scale) {
  const Graphs& graphs = before.graphs;
  require(static_cast<int64_t>(before.actions.size()) == rows_.samples(), "the actions");
  identities_ = tape.take(tape.weight("identity.weight"), from(graphs.slots));
  const Texts texts = grammar.spell(before.actions);
  const Value tokens = encode_text(tape, "text", texts, identities_);
  const Value marks = tape.linear("commanded", {tokens});
  const Value nodes = tape.add(tape.take(identities_), marks, {&texts.named, &texts.naming});
  objects_ = encode_graph(tape, "graph", nodes, graphs.edges);
  const auto [read, attended] =
      tape.attention("action_attention", objects_, rows_, before.known, tokens, texts.rows);

  // An object is told of a command that names it, or that points at it.
  Index told = texts.named, places, steps;
  for (const auto& [subject, relation, object] : grammar.surroundings(graphs)) {
    const int64_t step = rows_.owner.at(subject);
    if (relation != grammar.direction.at(before.actions[step].relation)) continue;
    places.push_back(told.size());
    told.push_back(subject);
    steps.push_back(step);
  }
  Index naming = texts.naming;
  naming.resize(told.size(), -1);
  const Value pointers = tape.linear("pointed", {tape.mean(tokens, texts.rows)});
  const Value mentions = tape.add(tape.take(tokens, from(naming)), pointers, {&places, &steps});
  features_ =
      mix("prior_mixing", {objects_, read, {attended, from(rows_.owner)}, {mentions, to(told)}});
}

Gaussian Dynamics::prior(const Value& noise) {
  return tape_.object_mlp("prior_layers", features_, before_.graphs.slots, noise, min_scale_);
}

Gaussian Dynamics::posterior(const Texts& texts, const Value& noise) {
  Tape& tape = tape_;
  const Value tokens = encode_sentences(tape, texts, identities_, grammar_);
  const Index everything(objects_->rows, 1);
  const auto [read, attended] =
      tape.attention("observation_attention", objects_, rows_, everything, tokens, texts.rows);

  const Sentences sentences = read_sentences(tape, tokens, texts, grammar_.stops);
  const Value mentioned = tape.zeros(objects_->rows, objects_->width);
  tape.add(mentioned, sentences.mentions, to(texts.named));
  const Value shared = tape.add(directions(texts), sentences.whole);
  const Value told = tape.linear("direct", {mentioned});
  tape.add(told, bind(tape, sentences, told->width), to(texts.named));
  const Route spread = from(rows_.owner);
  const Value features =
      mix("posterior_mixing", {features_, read, mentioned, {shared, spread}, {attended, spread}});
  const Gaussian states =
      tape.object_mlp("posterior_layers", features, before_.graphs.slots, noise, min_scale_);
  tape.add(states.mean, told);
  if (states.sample != states.mean) tape.add(states.sample, told);
  return states;
}

Triples Dynamics::decode(const Value& states) {
  return tape_.decode({states, rows_.offsets, tape_.weight("relations"), tape_.weight("bias"),
                       tape_.weight("bonus"), before_.graphs.edges},
                      0);
}

Value Dynamics::mix(const std::string& name, const std::vector<Part>& parts) {
  return tape_.normalise(name + ".1", tape_.linear(name + ".0", parts));
}

// For each step, the sum of the directions that its text has.
Value Dynamics::directions(const Texts& texts) {
  Index steps, ways;
  for (size_t token = 0; token < texts.words.size(); ++token) {
    const int64_t stem = grammar_.stems.at(texts.words[token]);
    for (size_t way = 0; way < grammar_.direction_stems.size(); ++way) {
      if (grammar_.direction_stems[way] != stem) continue;
      steps.push_back(texts.rows.owner[token]);
      ways.push_back(way);
    }
  }
  const Value sums = tape_.zeros(rows_.samples(), objects_->width);
  return tape_.add(sums, tape_.weight("ways"), {&steps, &ways});
}

}  // namespace ootd::model
