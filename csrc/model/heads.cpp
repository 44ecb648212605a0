#include "model/heads.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "cpu/primitives.h"
#include "model/encoders.h"

namespace ootd::model {
namespace {

constexpr float kStateShare = 0.25, kSparse = -6;

// Many commands name the same object, whose layers then run once.
struct Distinct {
  Distinct(const Index& all, int64_t count) {
    Index seen(count, -1);
    for (int64_t row : all) {
      if (seen.at(row) < 0) {
        seen[row] = rows.size();
        rows.push_back(row);
        firsts.push_back(places.size());
      }
      places.push_back(seen[row]);
    }
  }

  Index rows, places;
  Index firsts;  // where each of the rows first stood
};

Index count_up(int64_t count) {
  Index numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Of a step that has no gradient of its own.
Value shifted(const Value& value, float shift) {
  for (int64_t i = 0; i < value->size(); ++i) value->data[i] += shift;
  return value;
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// The entries must be in range.
std::vector<float> logits_of(const Tape& tape, const Decoder& decoder, const Triples& entries) {
  std::vector<float> logits(entries.size());
  tape.cpu().primitives.score(decoder.graphs(), entries.data(), entries.size(), logits.data());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (std::binary_search(decoder.previous.begin(), decoder.previous.end(), entries[i])) {
      logits[i] += decoder.bonus->data[entries[i].relation];
    }
  }
  return logits;
}

}  // namespace

Reading::Reading(Tape& tape, std::shared_ptr<const Grammar> shared, Graphs given,
                 const Value& states)
    : grammar_(std::move(shared)), graphs_(std::move(given)) {
  const Grammar& grammar = *grammar_;
  const auto& [rows, slots, edges] = graphs_;
  const int64_t beliefs = rows.samples();
  const Index players = rows.starts();
  subjects_ = column(edges, &Edge::subject);
  Index joined(graphs_.size());  // how many of one subject's edges end at each object
  for (auto first = edges.begin(), last = first; first != edges.end(); first = last) {
    for (; last != edges.end() && last->subject == first->subject; ++last)
      ++joined.at(last->object);
    for (auto edge = first; edge != last; ++edge) {
      by_end_.push_back((slots.at(edge->object) + 2) * grammar.relations + edge->relation);
      by_pair_.push_back((joined[edge->object] > 1) * grammar.relations + edge->relation);
    }
    for (auto edge = first; edge != last; ++edge) joined[edge->object] = 0;
  }
  for (int64_t i = 0; i < beliefs; ++i) {
    require(grammar.constants > 0 && rows.length(i) >= grammar.constants, "a belief");
    nameable_.append(rows.length(i) - grammar.constants + 1);
    nameable_rows_.push_back(players[i]);
    for (int64_t row = players[i] + grammar.constants; row < rows.offsets[i + 1]; ++row) {
      nameable_rows_.push_back(row);
    }
  }

  const Value identities = tape.weight("identity.weight");
  attributes_ = facts(tape, "facts");
  const Value nodes = tape.add(tape.take(identities, from(slots)), attributes_);
  tape.add(nodes, tape.linear("state", {states}), {nullptr, nullptr, kStateShare});
  objects_ = encode_graph(tape, "graph", nodes, edges);
  const int64_t width = objects_->width;

  // A triple of a goal is read from its slots alone, so most are like an earlier one.
  std::map<Edge, int64_t> numbers;
  Triples distinct;
  Index wanted, kinds, counts(beliefs);
  for (const Edge& edge : edges) {
    if (!grammar.in_goal.at(edge.relation)) continue;
    const Edge kind{slots.at(edge.subject), edge.relation, slots[edge.object]};
    kinds.push_back(numbers.try_emplace(kind, numbers.size()).first->second);
    if (distinct.size() < numbers.size()) distinct.push_back(kind);
    ++counts[rows.owner[edge.subject]];
    if (wanted.empty() || wanted.back() != edge.subject) wanted.push_back(edge.subject);
  }
  Ragged triples;
  for (int64_t count : counts) triples.append(count);
  const Texts texts = grammar.spell_goal(distinct);
  const Value each =
      tape.take(tape.mean(encode_text(tape, "text", texts, identities), texts.rows), from(kinds));
  const Index wanting = lookup(rows.owner, wanted);
  context_ =
      tape.linear("context", {tape.mean(objects_, rows), tape.take(objects_, from(players)),
                              tape.mean(each, triples),
                              tape.max(tape.take(objects_, from(wanted)), wanting, beliefs)});

  const Texts& forms = grammar.templates;
  templates_ = tape.mean(encode_text(tape, "text", forms, identities), forms.rows);
  tape.add(templates_, verbs(tape, "verbs", count_up(templates_->rows)));

  Index around, places;
  for (const auto& [subject, relation, object] : grammar.surroundings(graphs_)) {
    around.push_back(subject);
    places.push_back(rows.owner.at(subject) * (grammar.relations + 1) + relation);
  }
  const Value ways = tape.linear("as_way", {tape.take(objects_, from(around))});
  ways_ = tape.add(tape.zeros(beliefs * (grammar.relations + 1), width), ways, to(places));

  situation_ = facts(tape, "consequences.facts");
  const Value goals = two_layers(tape, "consequences.progress",
                                 {tape.take(situation_, from(wanted))}, Then::kRectify);
  Index aimless;
  for (int64_t count : counts) aimless.push_back(count ? -1 : 0);
  progress_ = tape.add(tape.take(situation_, from(players)), tape.max(goals, wanting, beliefs));
  tape.add(progress_, tape.weight("consequences.aimless"), from(aimless));
}

Value Reading::facts(Tape& tape, const std::string& name) const {
  const Value table = tape.weight(name + ".table");
  const Value sums = tape.zeros(graphs_.size(), table->width);
  return tape.add(tape.add(sums, table, {&subjects_, &by_end_}), table, {&subjects_, &by_pair_});
}

Value Reading::links(Tape& tape, const Triples& commands) const {
  const Triples& edges = graphs_.edges;
  Index linked, entries;
  const auto follow = [&](int64_t command, int64_t subject, int64_t object, int64_t way) {
    auto edge = std::lower_bound(edges.begin(), edges.end(), Edge{subject, 0, 0});
    for (; edge != edges.end() && edge->subject == subject; ++edge) {
      if (edge->object != object) continue;
      linked.push_back(command);
      entries.push_back(2 * edge->relation + way);
    }
  };
  for (size_t i = 0; i < commands.size(); ++i) {
    follow(i, commands[i].subject, commands[i].object, 0);
    follow(i, commands[i].object, commands[i].subject, 1);
  }
  const Value table = tape.weight("links.table");
  return tape.add(tape.zeros(commands.size(), table->width), table, {&linked, &entries});
}

Value Reading::verbs(Tape& tape, const std::string& name, const Index& forms) const {
  const Value table = tape.weight(name + ".table");
  Index trained = forms;
  for (int64_t& form : trained) form = form < std::min(grammar_->trained, table->rows) ? form : -1;
  return tape.take(table, from(trained));
}

std::pair<Value, Value> Reading::predict(Tape& tape, const Triples& commands) const {
  const Index firsts = column(commands, &Edge::subject), seconds = column(commands, &Edge::object);
  const Index forms = column(commands, &Edge::relation), owner = lookup(graphs_.rows.owner, firsts);
  const Distinct first(firsts, graphs_.size()), second(seconds, graphs_.size());
  Index ahead = lookup(grammar_->direction, forms);
  for (size_t i = 0; i < ahead.size(); ++i) ahead[i] += owner[i] * (grammar_->relations + 1);

  const Value as_first = tape.linear("as_first", {tape.take(objects_, from(first.rows))});
  shifted(tape.add(as_first, attributes_, from(first.rows)), 1);
  const Value as_second = tape.linear("as_second", {tape.take(objects_, from(second.rows))});
  const Value sum = tape.add(tape.take(templates_, from(forms)), as_second, from(second.places));
  const Value joins = links(tape, commands);
  tape.add(sum, joins);
  const Value encoded =
      tape.times(tape.add(sum, ways_, from(ahead)), tape.take(as_first, from(first.places)));
  const Value hidden =
      tape.linear("command", {encoded}, Then::kRectify, tape.take(context_, from(owner)));
  const Value appraised = two_layers(tape, "judge", {hidden});

  const auto embedded = [&](const std::string& name, const Index& rows) {
    return tape.take(tape.weight(name), from(lookup(graphs_.slots, rows)));
  };
  const Value outcome_verbs = verbs(tape, "consequences.verbs", forms);
  const Value subjects =
      tape.add(embedded("consequences.first.weight", firsts), situation_, from(firsts));
  const Value objects = embedded("consequences.second.weight", seconds);
  const Value named = tape.times(tape.add(objects, joins), subjects);
  // The second half of the judge's input is the same for all of a belief's commands of one
  // template.
  Index pairs = forms;
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] += owner[i] * templates_->rows;
  const Distinct pair(pairs, graphs_.rows.samples() * templates_->rows);
  const Value progress = tape.times(tape.take(outcome_verbs, from(pair.firsts)),
                                    tape.take(progress_, from(lookup(owner, pair.firsts))));
  const Value local = two_layers(tape, "consequences.judge",
                                 {tape.times(outcome_verbs, named), {progress, from(pair.places)}});
  tape.add(local, tape.weight("consequences.start"), from(Index(local->rows)));
  tape.add(local, two_layers(tape, "foresee", {hidden}));
  return {tape.join({{appraised, 0, 1}}),
          tape.join({{local, 0, 3}, {appraised, 1, 1}, {local, 3, 1}})};
}

Value Reading::activate(Tape& tape, const Value& logits) {
  const Value outcomes = tape.zeros(logits->rows, 4);
  for (int64_t i = 0; i < logits->rows; ++i) {
    const float* row = logits->row(i);
    outcomes->row(i)[0] = row[0] * sigmoid(row[4]);
    std::transform(row + 1, row + 4, outcomes->row(i) + 1, sigmoid);
  }
  return outcomes;
}

Decoder Reading::command_decoder(Tape& tape) const {
  require(grammar_->trained > 0, "the grammar");
  const Value trained = tape.take(templates_, from(count_up(grammar_->trained)));
  const Value templates = tape.linear("offer_templates", {trained});
  const Value states =
      two_layers(tape, "offer_objects", {tape.take(objects_, from(nameable_rows_))});
  Decoder decoder{states, nameable_.offsets, tape.join({{templates, 1, templates->width - 1}}),
                  shifted(tape.join({{templates, 0, 1}}), kSparse)};
  decoder.bonus = tape.linear("offer_links", {trained});
  const auto is_thing = [&](int64_t row) {
    return row - graphs_.player_of(row) >= grammar_->constants;
  };
  for (const auto& [subject, relation, object] : graphs_.edges) {
    if (grammar_->in_goal[relation] || !is_thing(subject) || !is_thing(object)) continue;
    for (int64_t form = 0; form < grammar_->trained; ++form) {
      if (grammar_->arity.at(form) < 2) continue;
      decoder.previous.push_back({subject, form, object});
      decoder.previous.push_back({object, form, subject});
    }
  }
  Triples& linked = decoder.previous = among_nameable(std::move(decoder.previous));
  std::sort(linked.begin(), linked.end());
  linked.erase(std::unique(linked.begin(), linked.end()), linked.end());
  return decoder;
}

Triples Reading::among_nameable(Triples commands) const {
  const auto place = [&](int64_t row) {
    const int64_t belief = graphs_.rows.owner.at(row), within = row - graphs_.rows.offsets[belief];
    return nameable_.offsets[belief] + std::max<int64_t>(within - grammar_->constants + 1, 0);
  };
  for (Edge& command : commands)
    command = {place(command.subject), command.relation, place(command.object)};
  return commands;
}

Value Reading::commands_loss(Tape& tape, const Triples& admissible) const {
  return tape.exact_loss(command_decoder(tape), among_nameable(admissible));
}

// Only the templates with two places are tried on every pair of objects.
Triples Reading::commands(Tape& tape, const Decoder& decoder, float least) const {
  Index by_arity[3];
  for (int64_t form = 0; form < grammar_->trained; ++form) {
    by_arity[std::clamp<int64_t>(grammar_->arity.at(form), 0, 2)].push_back(form);
  }
  Triples tried, found;
  tried.reserve(decoder.states->rows * grammar_->trained);
  for (int64_t row = 0; row < decoder.states->rows; ++row) {
    const int64_t player = nameable_.offsets[nameable_.owner[row]];
    for (int64_t form : by_arity[row != player]) tried.push_back({row, form, player});
  }
  const std::vector<float> logits = logits_of(tape, decoder, tried);
  for (size_t i = 0; i < tried.size(); ++i) {
    if (logits[i] > least) found.push_back(tried[i]);
  }
  const int64_t short_ones = found.size();
  const Route pairs = from(by_arity[2]);
  Decoder longer{decoder.states,
                 decoder.offsets,
                 tape.take(decoder.relations, pairs),
                 tape.take(decoder.bias, pairs),
                 tape.take(decoder.bonus, pairs),
                 decoder.previous};
  for (Edge& command : longer.previous) {
    command.relation =
        std::find(by_arity[2].begin(), by_arity[2].end(), command.relation) - by_arity[2].begin();
  }
  for (const auto& [first, form, second] : tape.decode(longer, least)) {
    const int64_t player = nameable_.offsets[nameable_.owner[first]];
    if (first != player && second != player) found.push_back({first, by_arity[2][form], second});
  }
  std::inplace_merge(found.begin(), found.begin() + short_ones, found.end());
  for (Edge& command : found)
    command = {nameable_rows_[command.subject], command.relation, nameable_rows_[command.object]};
  return found;
}

Value Reading::chances(Tape& tape, const Decoder& decoder, const Triples& commands,
                       float lead) const {
  Triples entries = among_nameable(commands);
  for (Edge& command : entries)
    command.relation = std::clamp<int64_t>(command.relation, 0, grammar_->trained - 1);
  const std::vector<float> logits = logits_of(tape, decoder, entries);
  const Value chances = tape.zeros(commands.size(), 1);
  for (size_t i = 0; i < commands.size(); ++i) {
    if (commands[i].relation < grammar_->trained) chances->data[i] = sigmoid(logits[i] + lead);
  }
  return chances;
}

}  // namespace ootd::model
