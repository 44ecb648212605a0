#include "model/batch.h"

#include <algorithm>
#include <numeric>

namespace ootd::model {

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

Triples rows_of(const Triples& all, int64_t begin, int64_t end) {
  const auto from = [&](int64_t row) {
    return std::partition_point(all.begin(), all.end(), [&](auto& t) { return t.subject < row; });
  };
  return moved(Triples{from(begin), std::max(from(begin), from(end))}, -begin);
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

Commands rows_of(const Commands& all, int64_t begin, int64_t end) {
  const auto from = [&](int64_t row) {
    return all.code(partition_point(all.size(), [&](int64_t i) { return all.code(i)[0] < row; }));
  };
  return moved(Commands{all.width, Index(from(begin), std::max(from(begin), from(end)))}, -begin);
}

void Ragged::append(int64_t length) {
  owner.insert(owner.end(), length, samples());
  offsets.push_back(owner.size());
}

int64_t Ragged::longest() const {
  int64_t most = 0;
  for (int64_t sample = 0; sample < samples(); ++sample) most = std::max(most, length(sample));
  return most;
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

}  // namespace ootd::model
