// What one search knows that commands do: from training, and from the steps that it imagines.
#pragma once

#include <deque>

#include "plans/facts.h"

namespace ootd::plans {

using Command = int64_t;  // numbered by its spelling
using Changes = std::vector<std::pair<Quantity, int64_t>>;

// ootd/planning/effects.py explains the fields.
struct Effect {
  Command command;
  FactSet needs, adds, deletes;
  double cost;
  Changes counts;
  int64_t number = 0;  // its place among the effects

  bool is_afforded(const Counts& had) const;
  int64_t change(const Quantity& quantity) const;
};

// An imagined step.
struct Transition {
  Command command;
  std::vector<Word> names;  // those in its command
  const FactSet &before, &after;
  double cost;
};

class Effects {
 public:
  using Some = std::vector<Effect*>;

  Effects() = default;
  Effects(const Effects&) = delete;

  const std::deque<Effect>& all() const { return all_; }
  // Those that make a fact true.
  const Some& adding(Fact fact) const;
  // Those that raise or lower a count.
  const Some& changing(const Quantity& quantity) const;
  // What the command should do where these facts hold, or null if that is not known.
  const Effect* expected(Command command, const FactSet& facts) const;
  bool is_declared(Command command) const { return of(command).is_declared; }

  // Takes an effect that training has shown. No imagined step of its command changes it.
  void declare(Effect effect);
  // `start` has the facts that the search started from. A step has no effect to go by if it changes
  // the counts of things that it does not name, as a turn does their distances. The next would
  // change them otherwise.
  const Effect* note_step(const Transition& step, const FactSet& start);
  // The game should take the command where these facts hold. One that names all that it changes is
  // taken to do the same wherever it is admissible. So `go to desk` is imagined once, and not again
  // from every other place.
  void note_admissible(Command command, const FactSet& facts);

  Symbols symbols;

 private:
  struct OfCommand {
    Some effects;
    Effect* self_contained = nullptr;
    bool is_declared = false;
  };

  const OfCommand& of(Command command) const;
  Effect& keep(Effect effect);
  Changes count_changes(const FactSet& before, const FactSet& after) const;

  std::deque<Effect> all_;
  std::vector<OfCommand> by_command_;
  std::vector<Some> by_fact_;
  std::map<Quantity, Some> by_quantity_;
};

}  // namespace ootd::plans
