// Words and facts as numbers, and sets of facts as bits.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace ootd::plans {

using Word = int64_t;  // a belief's objects come first, so that each one's word is its row
using Fact = int64_t;
constexpr Word kPlayer = 0;

struct Triple {
  Word subject, relation, target;
};

using Quantity = std::pair<Word, Word>;  // the subject and the relation of a count
using Counts = std::map<Quantity, int64_t>;

class FactSet {
 public:
  FactSet() = default;
  explicit FactSet(const std::vector<Fact>& facts) {
    for (Fact fact : facts) add(fact);
  }

  bool has(Fact fact) const { return block(fact / 64) >> fact % 64 & 1; }
  bool empty() const { return blocks_.empty(); }
  int64_t size() const;
  std::vector<Fact> listed() const;
  void add(Fact fact);

  FactSet& operator|=(const FactSet& other);
  FactSet& operator&=(const FactSet& other);
  FactSet& operator-=(const FactSet& other);
  bool is_within(const FactSet& other) const;
  bool operator==(const FactSet& other) const { return blocks_ == other.blocks_; }
  bool operator<(const FactSet& other) const { return blocks_ < other.blocks_; }  // for maps

  // Those for which keeps(fact) holds.
  template <typename Test>
  FactSet where(Test keeps) const {
    FactSet kept;
    for (Fact fact : listed()) {
      if (keeps(fact)) kept.add(fact);
    }
    return kept;
  }

 private:
  uint64_t block(size_t at) const { return at < blocks_.size() ? blocks_[at] : 0; }
  FactSet& trimmed();

  std::vector<uint64_t> blocks_;  // the last is not 0
};

inline FactSet operator|(FactSet left, const FactSet& right) { return std::move(left |= right); }
inline FactSet operator&(FactSet left, const FactSet& right) { return std::move(left &= right); }
inline FactSet operator-(FactSet left, const FactSet& right) { return std::move(left -= right); }

struct Meaning {
  std::string spelling;  // breaks ties, so that no result depends on how things were numbered
  int64_t kind;          // equal for "pencil", "pencil 1" and "pencil 2"
  int64_t count;         // or -1 if it is no number
  bool is_constant;      // it names no thing
  bool is_counting;      // it is a relation whose target may be a count
};

// The words and the facts of one search. Both only grow.
class Symbols {
 public:
  Word add_word(Meaning meaning);
  Fact fact(const Triple& triple);

  const Meaning& meaning(Word word) const { return words_.at(word); }
  const Triple& triple(Fact fact) const { return triples_.at(fact); }
  int64_t facts() const { return triples_.size(); }

  bool is_count(Fact fact) const;
  // Of two counts of one quantity, the larger.
  Counts counts_in(const FactSet& facts) const;
  const FactSet& counts() const { return counts_; }
  std::array<Word, 3> by_kind(Fact fact) const;

  // These go by spelling.
  std::vector<Fact> sorted(const FactSet& facts) const;
  std::vector<std::pair<Quantity, int64_t>> sorted(const Counts& counts) const;

 private:
  std::vector<Meaning> words_;
  std::vector<Triple> triples_;
  std::unordered_map<int64_t, Fact> numbers_;
  FactSet counts_;
};

}  // namespace ootd::plans
