#include "plans/facts.h"

#include <stdexcept>
#include <tuple>

namespace ootd::plans {
namespace {

constexpr int64_t kMostWords = 1 << 21;  // so that three fit one number

}  // namespace

int64_t FactSet::size() const {
  int64_t count = 0;
  for (uint64_t bits : blocks_) count += __builtin_popcountll(bits);
  return count;
}

std::vector<Fact> FactSet::listed() const {
  std::vector<Fact> facts;
  for (size_t at = 0; at < blocks_.size(); ++at) {
    for (uint64_t bits = blocks_[at]; bits; bits &= bits - 1) {
      facts.push_back(64 * at + __builtin_ctzll(bits));
    }
  }
  return facts;
}

void FactSet::add(Fact fact) {
  const size_t at = fact / 64;
  if (at >= blocks_.size()) blocks_.resize(at + 1);
  blocks_[at] |= uint64_t{1} << fact % 64;
}

FactSet& FactSet::operator|=(const FactSet& other) {
  blocks_.resize(std::max(blocks_.size(), other.blocks_.size()));
  for (size_t at = 0; at < other.blocks_.size(); ++at) blocks_[at] |= other.blocks_[at];
  return *this;
}

FactSet& FactSet::operator&=(const FactSet& other) {
  for (size_t at = 0; at < blocks_.size(); ++at) blocks_[at] &= other.block(at);
  return trimmed();
}

FactSet& FactSet::operator-=(const FactSet& other) {
  for (size_t at = 0; at < blocks_.size(); ++at) blocks_[at] &= ~other.block(at);
  return trimmed();
}

bool FactSet::is_within(const FactSet& other) const {
  for (size_t at = 0; at < blocks_.size(); ++at) {
    if (blocks_[at] & ~other.block(at)) return false;
  }
  return true;
}

FactSet& FactSet::trimmed() {
  while (!blocks_.empty() && !blocks_.back()) blocks_.pop_back();
  return *this;
}

Word Symbols::add_word(Meaning meaning) {
  if (words_.size() == kMostWords) throw std::length_error("a search has met too many names");
  words_.push_back(std::move(meaning));
  return words_.size() - 1;
}

Fact Symbols::fact(const Triple& triple) {
  const auto [subject, relation, target] = triple;
  for (size_t word : {subject, relation, target}) {
    if (word >= words_.size()) throw std::out_of_range("a fact has an unknown word");
  }
  const int64_t key = (subject * kMostWords + relation) * kMostWords + target;
  const auto [found, is_new] = numbers_.try_emplace(key, triples_.size());
  if (is_new) {
    triples_.push_back(triple);
    if (words_[relation].is_counting && words_[target].count >= 0) counts_.add(found->second);
  }
  return found->second;
}

bool Symbols::is_count(Fact fact) const { return counts_.has(fact); }

Counts Symbols::counts_in(const FactSet& facts) const {
  Counts counts;
  for (Fact fact : (counts_ & facts).listed()) {
    const auto& [subject, relation, target] = triples_[fact];
    int64_t& count = counts[{subject, relation}];
    count = std::max(count, words_[target].count);
  }
  return counts;
}

std::array<Word, 3> Symbols::by_kind(Fact fact) const {
  const auto& [subject, relation, target] = triple(fact);
  return {words_[subject].kind, relation, words_[target].kind};
}

std::vector<Fact> Symbols::sorted(const FactSet& facts) const {
  const auto spelt = [&](Fact fact) {
    const auto& [subject, relation, target] = triple(fact);
    return std::tie(words_[subject].spelling, words_[relation].spelling, words_[target].spelling);
  };
  std::vector<Fact> listed = facts.listed();
  std::sort(listed.begin(), listed.end(), [&](Fact a, Fact b) { return spelt(a) < spelt(b); });
  return listed;
}

std::vector<std::pair<Quantity, int64_t>> Symbols::sorted(const Counts& counts) const {
  const auto spelt = [&](const Quantity& quantity) {
    return std::tie(meaning(quantity.first).spelling, meaning(quantity.second).spelling);
  };
  std::vector<std::pair<Quantity, int64_t>> listed(counts.begin(), counts.end());
  std::sort(listed.begin(), listed.end(),
            [&](const auto& a, const auto& b) { return spelt(a.first) < spelt(b.first); });
  return listed;
}

}  // namespace ootd::plans
