#include "model/pairs.h"

#include <algorithm>

namespace ootd::model {
namespace {

constexpr int64_t kWindow = 64;
constexpr int64_t kFarther = 2, kAcross = 3, kFromFirst = 4;  // kinds of pair

// They are in the order of their first mentions and then of their second, so what lies between two
// mostly lengthens what lay between the last two.
struct Pairs {
  Pairs(const Sentences& read, const Texts& texts) {
    const Index &sentence = read.sentence, text = lookup(texts.rows.owner, texts.naming);
    const auto end_of = [](const Index& groups, int64_t mention) -> int64_t {
      return std::upper_bound(groups.begin(), groups.end(), groups[mention]) - groups.begin();
    };
    for (int64_t first = 0; first < static_cast<int64_t>(text.size()); ++first) {
      int64_t second = first + 1;
      const auto pair_until = [&](int64_t end, int64_t kind) {
        for (; second < end; ++second) {
          if (texts.named[first] == texts.named[second]) continue;
          firsts.push_back(first);
          seconds.push_back(second);
          kinds.push_back(kind == kFarther ? std::min(second - first - 1, kFarther) : kind);
          between.push_back({read.piece[first], read.piece[second]});
        }
      };
      const int64_t next_sentence = end_of(sentence, first), next_text = end_of(text, first);
      const bool opens_sentence = first == 0 || sentence[first - 1] != sentence[first];
      const int64_t window = std::min(next_sentence, first + 1 + kWindow);
      pair_until(opens_sentence ? next_sentence : window, kFarther);
      if (first + 1 == next_sentence && next_sentence < next_text) {
        pair_until(end_of(sentence, next_sentence), kAcross);
      }
      if (first == 0 || text[first - 1] != text[first]) pair_until(next_text, kFromFirst);
    }
  }

  Index firsts, seconds, kinds;
  std::vector<Span> between;  // pieces
};

// [pairs, 2 * relations]: the first object's relations to the second, and then the reverse.
Value logits_of(Tape& tape, const Sentences& read, const Pairs& pairs) {
  const Value passing = tape.linear("pairs.passing", {read.pieces}, Then::kRectify);
  const Value hidden = tape.linear("pairs.between", {tape.running_max(passing, pairs.between)});
  tape.add(hidden, tape.weight("pairs.kinds"), from(pairs.kinds));
  tape.add(hidden, tape.linear("pairs.first", {read.mentions}), from(pairs.firsts));
  tape.add(hidden, tape.linear("pairs.second", {read.mentions}), from(pairs.seconds));
  const Value relations = tape.weight("pairs.relations");
  Index by_way;
  for (int64_t way : {0, 1}) {
    for (int64_t row = way; row < relations->rows; row += 2) by_way.push_back(row);
  }
  return tape.products(tape.rectify(hidden), tape.take(relations, from(by_way, kGain)));
}

}  // namespace

Evidence read_pairs(Tape& tape, const Sentences& read, const Texts& texts, int64_t objects) {
  const Pairs pairs(read, texts);
  Evidence evidence{{}, logits_of(tape, read, pairs)};
  const int64_t relations = evidence.logits->width / 2;
  const float* logits = evidence.logits->data;

  // A side is a pair, read one way. They are sorted by subject, and then by target.
  Index subjects, targets;
  for (size_t pair = 0; pair < pairs.kinds.size(); ++pair) {
    const int64_t first = texts.named[pairs.firsts[pair]],
                  second = texts.named[pairs.seconds[pair]];
    subjects.insert(subjects.end(), {first, second});
    targets.insert(targets.end(), {second, first});
  }
  const Index by_target = Groups(targets, objects).members;
  const Groups by_subject(lookup(subjects, by_target), objects);

  Index ends, best;  // of one subject: [targets] and [targets, relations]
  for (int64_t subject = 0; subject < objects; ++subject) {
    ends.clear();
    best.clear();
    for (int64_t i = by_subject.offsets[subject]; i < by_subject.offsets[subject + 1]; ++i) {
      const int64_t side = by_target[by_subject.members[i]], first = side * relations;
      if (ends.empty() || ends.back() != targets[side]) {
        ends.push_back(targets[side]);
        for (int64_t r = 0; r < relations; ++r) best.push_back(first + r);
        continue;
      }
      int64_t* places = best.data() + best.size() - relations;
      for (int64_t r = 0; r < relations; ++r) {
        places[r] = logits[first + r] > logits[places[r]] ? first + r : places[r];
      }
    }
    for (int64_t r = 0; r < relations; ++r) {
      for (size_t end = 0; end < ends.size(); ++end) {
        evidence.edges.push_back({subject, r, ends[end]});
        evidence.from.push_back(best[end * relations + r]);
      }
    }
  }
  evidence.to = count_up(evidence.edges.size());
  return evidence;
}

}  // namespace ootd::model
