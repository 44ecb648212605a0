#include "model/heads.h"

#include <algorithm>
#include <map>

#include "model/encoders.h"

namespace ootd::model {
namespace {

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

// Of a step that has no gradient of its own.
Value shifted(const Value& value, float shift) {
  for (int64_t i = 0; i < value->size(); ++i) value->data[i] += shift;
  return value;
}

}  // namespace

Reading::Reading(Tape& tape, std::shared_ptr<const Grammar> grammar, Graphs graphs)
    : choices_(std::make_shared<Choices>(Choices{std::move(grammar), std::move(graphs)})),
      grammar_(*choices_->grammar),
      graphs_(choices_->graphs) {
  const auto& [rows, slots, edges, notes] = graphs_;
  const int64_t beliefs = rows.samples();
  const Index players = rows.starts();
  subjects_ = column(edges, &Edge::subject);
  Index joined(graphs_.size());  // how many of one subject's edges end at each object
  for (auto first = edges.begin(), last = first; first != edges.end(); first = last) {
    for (; last != edges.end() && last->subject == first->subject; ++last)
      ++joined.at(last->object);
    for (auto edge = first; edge != last; ++edge) {
      by_end_.push_back((slots.at(edge->object) + 2) * grammar_.relations + edge->relation);
      by_pair_.push_back((joined[edge->object] > 1) * grammar_.relations + edge->relation);
    }
    for (auto edge = first; edge != last; ++edge) joined[edge->object] = 0;
  }
  for (int64_t i = 0; i < beliefs; ++i) {
    require(grammar_.constants > grammar_.numbers && rows.length(i) >= grammar_.constants,
            "a belief");
  }

  const Value identities = tape.weight("identity.weight");
  const Triples links = links_of(tape, graphs_, grammar_);
  attributes_ = add_marks(tape, facts(tape, "facts"), notes);
  const Value nodes = tape.add(tape.take(identities, from(slots)), attributes_);
  objects_ = encode_graph(tape, "graph", nodes, links);
  choices_->joints = Joints(tape, links, rows);

  const Texts& templates = grammar_.templates;
  const Value tokens = encode_text(tape, "text", templates, identities);
  const Value embedded = verbs(tape, "verbs", count_up(templates.rows.samples()));
  choices_->forms = tape.add(tape.mean(tokens, templates.rows), embedded);
  Index form_of_place = count_up(grammar_.placeholders.size());
  for (int64_t& place : form_of_place) place /= grammar_.most_places;
  choices_->places = tape.take(tokens, from(grammar_.placeholders, 0.5));
  tape.add(choices_->places, embedded, from(form_of_place, 0.5));
  commands_.emplace(tape, choices_, objects_);

  const auto [goal, wanted] = encode_goal(tape);
  const Index wanting = lookup(rows.owner, wanted);
  context_ =
      tape.linear("context", {tape.mean(objects_, rows), tape.take(objects_, from(players)), goal,
                              tape.max(tape.take(objects_, from(wanted)), wanting, beliefs)});

  situation_ = facts(tape, "consequences.facts");
  const Value goals = two_layers(tape, "consequences.progress",
                                 {tape.take(situation_, from(wanted))}, Then::kRectify);
  Index aimless(beliefs);
  for (int64_t belief : wanting) aimless[belief] = -1;
  progress_ = tape.add(tape.take(situation_, from(players)), tape.max(goals, wanting, beliefs));
  tape.add(progress_, tape.weight("consequences.aimless"), from(aimless));
}

std::pair<Value, Index> Reading::encode_goal(Tape& tape) const {
  // A triple of a goal is read from its slots alone, so most are like an earlier one.
  std::map<Edge, int64_t> numbers;
  Triples distinct;
  Index wanted, kinds, counts(graphs_.rows.samples());
  for (const Edge& edge : graphs_.edges) {
    if (!grammar_.in_goal.at(edge.relation)) continue;
    const Edge kind{graphs_.slots.at(edge.subject), edge.relation, graphs_.slots[edge.object]};
    kinds.push_back(numbers.try_emplace(kind, numbers.size()).first->second);
    if (distinct.size() < numbers.size()) distinct.push_back(kind);
    ++counts[graphs_.rows.owner[edge.subject]];
    if (wanted.empty() || wanted.back() != edge.subject) wanted.push_back(edge.subject);
  }
  Ragged triples;
  for (int64_t count : counts) triples.append(count);
  const Texts texts = grammar_.spell_goal(distinct);
  const Value tokens = encode_text(tape, "text", texts, tape.weight("identity.weight"));
  return {tape.mean(tape.take(tape.mean(tokens, texts.rows), from(kinds)), triples), wanted};
}

Value Reading::facts(Tape& tape, const std::string& name) const {
  const Value table = tape.weight(name + ".table");
  const Value sums = tape.zeros(graphs_.size(), table->width);
  return tape.add(tape.add(sums, table, {&subjects_, &by_end_}), table, {&subjects_, &by_pair_});
}

Value Reading::verbs(Tape& tape, const std::string& name, const Index& forms) const {
  const Value table = tape.weight(name + ".table");
  Index trained = forms;
  for (int64_t& form : trained) form = form < std::min(grammar_.trained, table->rows) ? form : -1;
  return tape.take(table, from(trained));
}

std::pair<Value, Value> Reading::predict(Tape& tape, const Commands& commands) const {
  choices_->check(commands);
  const Index firsts = commands.column(0), forms = commands.column(1), seconds = commands.column(2);
  const Index owner = lookup(graphs_.rows.owner, firsts);
  const int64_t templates = choices_->forms->rows;

  // Of each object past a command's first, and of each link that joins it to the first.
  Index command_of, rows, places, linked, entries, second_of(commands.size(), -1);
  for (int64_t i = 0; i < commands.size(); ++i) {
    for (int64_t place = 1; place < grammar_.arity[forms[i]]; ++place) {
      const int64_t row = commands.object(i, place);
      for (const Link& link : choices_->joints.at(firsts[i])) {
        if (link.other != row) continue;
        linked.push_back(rows.size());
        entries.push_back(link.entry);
      }
      if (place == 1) second_of[i] = rows.size();
      command_of.push_back(i);
      rows.push_back(row);
      places.push_back(forms[i] * grammar_.most_places + place);
    }
  }
  const Value links = tape.zeros(rows.size(), objects_->width);
  tape.add(links, choices_->joints.table, {&linked, &entries});

  const Distinct first(firsts, graphs_.size()), later(rows, graphs_.size());
  const Value as_first = tape.linear("as_first", {tape.take(objects_, from(first.rows))});
  shifted(tape.add(as_first, attributes_, from(first.rows)), 1);
  const Value as_later = tape.linear("as_later", {tape.take(objects_, from(later.rows))});
  const Value placed = tape.times(tape.add(tape.take(as_later, from(later.places)), links),
                                  tape.take(choices_->places, from(places)));
  const Value sum = tape.add(tape.take(choices_->forms, from(forms)), placed, to(command_of));
  const Value encoded = tape.times(sum, tape.take(as_first, from(first.places)));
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
  const Value named = tape.times(tape.add(objects, links, from(second_of)), subjects);
  // The second half of the judge's input is the same for all of a belief's commands of one
  // template.
  Index pairs = forms;
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] += owner[i] * templates;
  const Distinct pair(pairs, graphs_.rows.samples() * templates);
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

}  // namespace ootd::model
