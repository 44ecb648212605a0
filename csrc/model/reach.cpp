#include "model/reach.h"

#include <algorithm>

namespace ootd::model {
namespace {

// Adds the entries at one end of which is a `chosen` row, and whose logit is above 0 without any
// bonus. If they are `turned`, that is the object's end.
void add_above(Tape& tape, const Decoder& decoder, const Index& chosen, const float* by_column,
               bool turned, Triples& found) {
  const Primitives& primitives = tape.cpu().primitives;
  const Matrix& states = *decoder.states;
  const int64_t size = states.rows, width = states.width, count = decoder.relations->rows;
  // Re <w, z_i, conj(z_j)> = Re <conj(w), z_j, conj(z_i)>
  const Value relations = tape.constant(decoder.relations->data, count, width);
  for (int64_t r = 0; r < count && turned; ++r) {
    std::for_each(relations->row(r) + width / 2, relations->row(r + 1), [](float& x) { x = -x; });
  }
  const Value queries = Tape::fresh(count, width), logits = Tape::fresh(count, size);
  Index places(logits->size());
  for (int64_t row : chosen) {
    primitives.rotate(states.row(row), relations->data, count, width / 2, queries->data);
    for (int64_t r = 0; r < count; ++r) std::fill_n(logits->row(r), size, decoder.bias->data[r]);
    primitives.multiply({count,
                         size,
                         width,
                         {queries->data, width, 1},
                         {by_column, size},
                         {logits->data, size},
                         {logits->data, size}});
    const int64_t above = primitives.find_above(logits->data, logits->size(), 0, places.data());
    for (int64_t i = 0; i < above; ++i) {
      const int64_t relation = places[i] / size, other = places[i] % size;
      found.push_back(turned ? Edge{other, relation, row} : Edge{row, relation, other});
    }
  }
  tape.multiplications += 1.0 * chosen.size() * count * size * width;
}

}  // namespace

std::vector<char> reached(const Ragged& rows, const Triples& edges, const Commands& actions,
                          int64_t constants, int64_t all_pairs) {
  std::vector<char> is_named(rows.owner.size());
  for (int64_t player : rows.starts()) is_named.at(player) = true;
  for (int64_t i = 0; i < actions.size(); ++i) {
    for (int64_t place = 0; place < actions.width - 1; ++place) {
      is_named.at(actions.object(i, place)) = true;
    }
  }
  std::vector<char> is_reached = is_named;
  for (const auto& [subject, relation, object] : edges) {
    is_reached.at(subject) |= is_named.at(object);
    is_reached.at(object) |= is_named.at(subject);
  }
  for (int64_t belief = 0; belief < rows.samples(); ++belief) {
    const int64_t size = rows.length(belief);
    const int64_t count = size <= all_pairs ? size : std::min(constants, size);
    std::fill_n(is_reached.begin() + rows.offsets[belief], count, true);
  }
  return is_reached;
}

Triples decode_reached(Tape& tape, const Decoder& decoder, const std::vector<char>& is_reached) {
  const Matrix& states = *decoder.states;
  require(decoder.offsets.size() == 2 && int64_t(is_reached.size()) == states.rows, "a decoder");
  Triples entries = decoder.previous;
  for (const Edge& edge : decoder.added.edges) {
    if (is_reached.at(edge.subject) || is_reached.at(edge.object)) entries.push_back(edge);
  }
  Index chosen;
  for (int64_t row = 0; row < states.rows; ++row) {
    if (is_reached[row]) chosen.push_back(row);
  }
  const Value by_column = Tape::fresh(states.width, states.rows);
  tape.cpu().primitives.transpose({states.data, states.width}, states.rows, states.width,
                                  {by_column->data, states.rows});
  for (bool turned : {false, true})
    add_above(tape, decoder, chosen, by_column->data, turned, entries);
  std::sort(entries.begin(), entries.end());
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());

  const std::vector<float> logits = tape.logits(decoder, entries);
  Triples edges;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (logits[i] > 0) edges.push_back(entries[i]);
  }
  return edges;
}

}  // namespace ootd::model
