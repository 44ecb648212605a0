#include "model/dynamics.h"

#include "model/counts.h"
#include "model/encoders.h"
#include "model/links.h"
#include "model/pairs.h"
#include "model/reach.h"

namespace ootd::model {

Dynamics::Dynamics(Tape& tape, const Grammar& grammar, const Before& before, float min_scale)
    : tape_(tape),
      grammar_(grammar),
      before_(before),
      rows_(before.graphs.rows),
      min_scale_(min_scale) {
  const Graphs& graphs = before.graphs;
  require(
      before.actions.size() == rows_.samples() && before.actions.width == 1 + grammar.most_places,
      "the actions");
  identities_ = tape.take(tape.weight("identity.weight"), from(graphs.slots));
  const Texts texts = grammar.spell(before.actions);
  const Value tokens = encode_text(tape, "text", texts, identities_);
  const Value command = tape.mean(tokens, texts.rows),
              names = tape.take(tokens, from(texts.naming));
  const Route spread = from(rows_.owner);
  const Value nodes = tape.take(identities_);
  tape.add(nodes, tape.linear("commanded", {names}), to(texts.named));
  tape.add(nodes, tape.linear("announced", {command}), spread);
  objects_ = encode_graph(tape, "graph", nodes, with_counts(graphs, grammar));
  const auto [read, attended] =
      tape.attention("action_attention", objects_, rows_, before.known, tokens, texts.rows);

  Index known = count_up(graphs.size());
  for (int64_t& row : known) row = before.known[row] ? row : -1;
  const Value anywhere = tape.max(tape.take(objects_, from(known)), rows_.owner, rows_.samples());
  const Value situation = tape.linear("situation", {attended, anywhere, command});
  features_ = mix("prior_mixing", {objects_, read, {situation, spread}, {names, to(texts.named)}});
}

States Dynamics::prior(const Value& noise) {
  const Graphs& graphs = before_.graphs;
  States states{tape_.object_mlp("prior_layers", features_, graphs.slots, noise, min_scale_)};
  if (grammar_.numbers) {
    states.added = added_by(tape_, read_counts(tape_, "prior_counts", features_, graphs, grammar_));
  }
  return states;
}

States Dynamics::posterior(const Texts& texts, const Value& noise) {
  Tape& tape = tape_;
  const Graphs& graphs = before_.graphs;
  const Value tokens = encode_sentences(tape, texts, identities_, grammar_);
  const Index everything(objects_->rows, 1);
  const auto [read, attended] =
      tape.attention("observation_attention", objects_, rows_, everything, tokens, texts.rows);

  const Sentences sentences = read_sentences(tape, tokens, texts, grammar_.stops);
  const Value mentioned = tape.max(sentences.mentions, texts.named, objects_->rows);
  const Value shared = tape.add(sentences.whole, attended);
  const Value features =
      mix("posterior_mixing", {features_, read, mentioned, {shared, from(rows_.owner)}});
  const Gaussian states =
      tape.object_mlp("posterior_layers", features, graphs.slots, noise, min_scale_);
  const Value told = tape.linear("direct", {mentioned});
  tape.add(states.mean, told);
  if (states.sample != states.mean) tape.add(states.sample, told);

  Evidence pairs = read_pairs(tape, sentences, texts, graphs.size());
  if (!grammar_.numbers) return {states, added_by(tape, std::move(pairs))};
  Evidence counts = read_counts(tape, "posterior_counts", features, graphs, grammar_);
  return {states, added_by(tape, std::move(pairs), std::move(counts))};
}

Triples Dynamics::believe(const States& states, bool is_imagined) {
  const Decoder decoder{states.gaussian.sample,
                        rows_.offsets,
                        tape_.weight("relations"),
                        tape_.weight("bias"),
                        tape_.weight("bonus"),
                        before_.graphs.edges,
                        states.added};
  const auto is_reached = [&] {
    return reached(rows_, before_.graphs.edges, before_.actions, grammar_.constants,
                   grammar_.all_pairs);
  };
  const bool is_large = is_imagined && rows_.longest() > grammar_.all_pairs;
  Triples edges = is_large ? decode_reached(tape_, decoder, is_reached()) : tape_.decode(decoder);
  Triples rivals;
  const Index clashing = grammar_.exclusions.clashing(rows_, edges);
  if (clashing.empty()) return edges;
  for (int64_t at : clashing) rivals.push_back(edges[at]);
  return grammar_.exclusions.obeyed(rows_, edges, clashing, tape_.logits(decoder, rivals));
}

Value Dynamics::mix(const std::string& name, const std::vector<Part>& parts) {
  return tape_.normalise(name + ".1", tape_.linear(name + ".0", parts));
}

}  // namespace ootd::model
