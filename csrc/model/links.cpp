#include "model/links.h"

#include <stdexcept>

#include "model/counts.h"

namespace ootd::model {
namespace {

// The kinds of note below this join two objects. Among links, they follow two for each relation.
int64_t linking_notes(const Tape& tape) {
  return tape.weight("links")->rows / 2 - tape.weight("once_held")->rows;
}

}  // namespace

Triples with_counts(const Graphs& graphs, const Grammar& grammar) {
  Triples links = graphs.edges;
  for (const Edge& edge : graphs.edges) {
    const int64_t count = count_in(edge, graphs, grammar);
    for (int64_t less = 0; less < count; ++less) {
      links.push_back({edge.subject, grammar.relations + edge.relation, edge.object - less});
    }
  }
  return links;
}

Triples links_of(const Tape& tape, const Graphs& graphs, const Grammar& grammar) {
  const int64_t linking = linking_notes(tape);
  Triples links = with_counts(graphs, grammar);
  for (const auto& [subject, kind, object] : graphs.notes) {
    if (kind < linking) links.push_back({subject, 2 * grammar.relations + kind, object});
  }
  return links;
}

Value add_marks(Tape& tape, Value attributes, const Triples& notes) {
  const Value tables[] = {tape.weight("played"), tape.weight("once_held")};
  const int64_t linking = linking_notes(tape);
  Index rows[2], entries[2];
  for (const Edge& note : notes) {
    const int64_t mark = note.relation - linking;
    if (mark < 0) continue;
    const bool is_of_fact = mark >= tables[0]->rows;
    rows[is_of_fact].push_back(note.subject);
    entries[is_of_fact].push_back(is_of_fact ? mark - tables[0]->rows : mark);
  }
  for (int i : {0, 1}) tape.add(attributes, tables[i], {&rows[i], &entries[i]});
  return attributes;
}

Joints::Joints(Tape& tape, const Triples& links, const Ragged& rows) {
  const Value kinds = tape.weight("links");
  const int64_t same = kinds->rows, objects = rows.owner.size();
  Index entries = count_up(same);
  entries.push_back(-1);
  table = tape.add(tape.take(kinds, from(entries)), tape.weight("same"), to(Index{same}));

  Index ends = count_up(objects);
  std::vector<Link> seen;
  ends.reserve(objects + 2 * links.size());
  seen.reserve(objects + 2 * links.size());
  for (int64_t row = 0; row < objects; ++row) seen.push_back({row, same});
  for (const auto& [subject, kind, object] : links) {
    if (rows.owner.at(subject) != rows.owner.at(object) || kind < 0 || kind >= same / 2) {
      throw std::out_of_range("a link leaves its belief, or is of no known kind");
    }
    ends.insert(ends.end(), {subject, object});
    seen.insert(seen.end(), {{object, 2 * kind}, {subject, 2 * kind + 1}});
  }
  Groups groups(ends, objects);
  links_.reserve(seen.size());
  for (int64_t member : groups.members) links_.push_back(seen[member]);
  offsets_ = std::move(groups.offsets);
}

}  // namespace ootd::model
