#include "plans/tried.h"

#include <limits>

namespace ootd::plans {
namespace {

enum Count { kRepeats, kFailures, kDepartures };

// The row of its first thing or, with none, its form as a negative.
int64_t topic_of(const int64_t* code) { return code[0] > 0 ? code[0] : -1 - code[1]; }

void add_edges(Index& numbers, const Triples& edges, int64_t first_row, int64_t rows) {
  const Edges all{edges.data(), static_cast<int64_t>(edges.size())};
  for (const auto& [subject, relation, object] : all.leaving(first_row, rows)) {
    numbers.insert(numbers.end(), {subject, relation, object});
  }
}

Index of_names(const Triples& edges, const Index& code) {
  Index numbers;
  for (size_t column = 0; column < code.size(); ++column) {
    if (column != 1 && code[column]) add_edges(numbers, edges, code[column], 1);
  }
  return numbers;
}

Index context_of(const Try& tried, bool has_place) {
  Index context = of_names(tried.edges, tried.code);
  if (tried.code.at(0) || has_place) {
    add_edges(context, tried.edges, 0, 1);
    context.push_back(tried.reward > 0.5f);
  } else {
    add_edges(context, tried.edges, 0, std::numeric_limits<int64_t>::max());
  }
  return context;
}

}  // namespace

void Tried::note(const Try& tried, bool changed) {
  auto& count = counts[tried.code][context_of(tried, has_place)];
  ++count[kRepeats];
  count[kFailures] += !changed;
}

void Tried::note_departure(const Try& tried) {
  ++counts[tried.code][context_of(tried, has_place)][kDepartures];
}

void Tried::note_result(const Index& code, const Triples& edges) {
  if (code.at(0)) results.emplace(code, of_names(edges, code));
}

void Tried::note_offered(const Commands& commands) {
  for (int64_t i = 0; i < commands.size(); ++i) offered.insert(topic_of(commands.code(i)));
}

void Tried::note_withheld(const Try& tried) {
  note(tried, false);
  withheld.insert(topic_of(tried.code.data()));
}

std::vector<Tries> Tried::of(const Belief& belief) const {
  const Scores& scores = *belief.scores;
  std::vector<Tries> all(scores.size());
  Try tried{belief.edges, {}, 0};
  for (int64_t i = 0; i < scores.size() && !counts.empty(); ++i) {
    Tries& tries = all[i];
    tried.code.assign(scores.commands.code(i), scores.commands.code(i + 1));
    tried.reward = scores.outcomes[i][model::kReward];
    if (const auto by_context = counts.find(tried.code); by_context != counts.end()) {
      const auto found = by_context->second.find(context_of(tried, has_place));
      if (found != by_context->second.end()) {
        tries = {found->second[kRepeats], found->second[kFailures], found->second[kDepartures]};
      }
      tries.is_spent =
          tries.repeats || results.count({tried.code, of_names(belief.edges, tried.code)});
    }
    const int64_t topic = topic_of(tried.code.data());
    if (withheld.count(topic) && !offered.count(topic) && !tries.failures) tries.failures = 1;
  }
  return all;
}

}  // namespace ootd::plans
