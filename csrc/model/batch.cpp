#include "model/batch.h"

#include <algorithm>
#include <numeric>

namespace ootd::model {
namespace {

constexpr int64_t kFirstRelation = 3;  // among the words

}  // namespace

Index lookup(const Index& values, const Index& at) {
  Index found(at.size());
  std::transform(at.begin(), at.end(), found.begin(), [&](int64_t i) { return values.at(i); });
  return found;
}

Index count_up(int64_t count) {
  Index numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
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

Groups::Groups(const Index& keys, int64_t count) : offsets(count + 1), members(keys.size()) {
  Index next(count);
  for (int64_t key : keys) ++next.at(key);
  std::partial_sum(next.begin(), next.end(), offsets.begin() + 1);
  std::copy_n(offsets.begin(), count, next.begin());
  for (size_t i = 0; i < keys.size(); ++i) members[next[keys[i]]++] = i;
}

Index Commands::column(int64_t number) const {
  Index values(size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = code(i)[number];
  return values;
}

void Commands::append_bare(int64_t player, int64_t form) {
  codes.insert(codes.end(), width, player);
  codes[codes.size() - width + 1] = form;
}

Commands moved(Commands commands, int64_t shift) {
  for (int64_t& number : commands.codes) number += shift;
  for (size_t i = 1; i < commands.codes.size(); i += commands.width) commands.codes[i] -= shift;
  return commands;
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

Texts Grammar::spell(const Commands& commands) const {
  Texts texts;
  for (int64_t command = 0; command < commands.size(); ++command) {
    const int64_t form = commands.form(command), length = templates.rows.length(form);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t token = templates.rows.offsets[form] + i, place = places[token];
      texts.add_token(templates.words[token], place < 0 ? -1 : commands.object(command, place));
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

}  // namespace ootd::model
