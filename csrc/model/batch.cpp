#include "model/batch.h"

#include <algorithm>

namespace ootd::model {
namespace {

constexpr int64_t kFirstPlaceholder = 1, kFirstRelation = 3;  // words

}  // namespace

Index lookup(const Index& values, const Index& at) {
  Index found(at.size());
  std::transform(at.begin(), at.end(), found.begin(), [&](int64_t i) { return values.at(i); });
  return found;
}

Index column(const Triples& triples, int64_t Edge::* field) {
  Index values(triples.size());
  std::transform(triples.begin(), triples.end(), values.begin(), [&](auto& t) { return t.*field; });
  return values;
}

Triples moved(Triples triples, int64_t shift) {
  for (Edge& edge : triples) edge = {edge.subject + shift, edge.relation, edge.object + shift};
  return triples;
}

void Ragged::append(int64_t length) {
  owner.insert(owner.end(), length, samples());
  offsets.push_back(owner.size());
}

Triples Ragged::neighbours(int64_t reach) const {
  Triples pairs;
  pairs.reserve(reach * owner.size());
  for (int64_t row = 0; row < offsets.back(); ++row) {
    const int64_t gaps = std::min(reach, offsets[owner[row] + 1] - row - 1);
    for (int64_t gap = 0; gap < gaps; ++gap) pairs.push_back({row, gap, row + gap + 1});
  }
  return pairs;
}

void Texts::add_token(int64_t word, int64_t mention) {
  if (mention >= 0) {
    naming.push_back(words.size());
    named.push_back(mention);
  }
  words.push_back(word);
}

Texts Grammar::spell(const Triples& commands) const {
  Texts texts;
  for (const auto& [first, form, second] : commands) {
    const int64_t length = templates.rows.length(form);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t word = templates.words[templates.rows.offsets[form] + i];
      const int64_t place = word - kFirstPlaceholder;
      texts.add_token(word, place == 0 ? first : place == 1 ? second : -1);
    }
    texts.rows.append(length);
  }
  return texts;
}

Texts Grammar::spell_goal(const Triples& triples) const {
  Texts texts;
  for (const auto& [subject, relation, object] : triples) {
    texts.add_token(0, subject);
    texts.add_token(kFirstRelation + relation, -1);
    texts.add_token(0, object);
    texts.rows.append(3);
  }
  return texts;
}

Triples Grammar::surroundings(const Graphs& graphs) const {
  std::vector<char> is_here(graphs.size());
  for (const auto& [subject, relation, object] : graphs.edges) {
    if (relation == at && subject == graphs.player_of(subject)) is_here.at(object) = true;
  }
  Triples around;
  for (const Edge& edge : graphs.edges) {
    if (is_here.at(edge.object)) around.push_back(edge);
  }
  return around;
}

}  // namespace ootd::model
