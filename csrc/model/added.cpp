#include "model/added.h"

#include <algorithm>
#include <iterator>

namespace ootd::model {

Added added_by(Tape& tape, Evidence evidence) {
  auto& [edges, logits, to, from] = evidence;
  const Value sums = tape.zeros(edges.size(), 1);
  return {std::move(edges), tape.add_elements(sums, logits, std::move(to), std::move(from))};
}

Added added_by(Tape& tape, Evidence first, Evidence second) {
  Triples all;
  all.reserve(first.edges.size() + second.edges.size());
  std::set_union(first.edges.begin(), first.edges.end(), second.edges.begin(), second.edges.end(),
                 std::back_inserter(all));
  const Value sums = tape.zeros(all.size(), 1);
  for (Evidence* part : {&first, &second}) {
    Index places(part->edges.size());
    for (size_t i = 0, place = 0; i < places.size(); ++i) {
      while (!(all[place] == part->edges[i])) ++place;
      places[i] = place;
    }
    for (int64_t& edge : part->to) edge = places[edge];
    tape.add_elements(sums, part->logits, std::move(part->to), std::move(part->from));
  }
  return {std::move(all), sums};
}

}  // namespace ootd::model
