// What one episode has tried, as plans count it.
//
// A plan could get round a count for the very state with any idle step. So a try counts wherever
// the facts of the player and of the command's names are the same. With no name and no place to go
// by, all facts must be. A try that was not expected to pay says nothing against one that is.
#pragma once

#include <map>
#include <set>

#include "plans/imagination.h"

namespace ootd::plans {

// Of one command of a belief.
struct Tries {
  int64_t repeats = 0;
  int64_t failures = 0;    // the repeats that changed nothing
  int64_t departures = 0;  // the repeats that did not lead where a plan expected
  bool is_spent = false;   // it has given all the points and discoveries that it had
};

// A command in a belief.
struct Try {
  const Triples& edges;
  Index code;
  float reward;  // as expected
};

struct Tried {
  void note(const Try& tried, bool changed);
  void note_departure(const Try& tried);
  // The command has changed the facts to these.
  void note_result(const Index& code, const Triples& edges);
  // A real belief has these commands.
  void note_offered(const Commands& commands);
  // A command of an imagined belief was not there to be played, which counts as a failure. If none
  // about its thing ever was, one failure counts for all of those, wherever they are.
  void note_withheld(const Try& tried);

  // For each command of a belief that has scores.
  std::vector<Tries> of(const Belief& belief) const;

  bool has_place;  // facts can say where the player is
  // By command and by context: the repeats, the failures and the departures.
  std::map<Index, std::map<Index, std::array<int64_t, 3>>> counts;
  std::set<std::pair<Index, Index>> results;  // a command, and the facts that it left its names in
  std::set<int64_t> offered, withheld;        // a command's first thing, or else its form
};

}  // namespace ootd::plans
