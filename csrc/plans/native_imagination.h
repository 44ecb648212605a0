// The main network's imagination, with no call back to Python.
#pragma once

#include "model/notes.h"
#include "model/tape.h"
#include "plans/imagination.h"

namespace ootd::plans {

// What stays the same in all the beliefs that are imagined from one.
struct Origin {
  Index slots;
  model::Corrections corrections;
};

struct NativeModel {
  model::Tape dynamics, heads;  // neither records
  std::shared_ptr<const model::Grammar> grammar;
  model::NoteKinds note_kinds;
  float min_scale, min_logit;
  float doubtful;  // a command with less chance of being taken has no outcome
};

// A belief's number is the place of its origin.
class NativeImagination final : public Imagination {
 public:
  NativeImagination(NativeModel model, std::vector<Origin> origins)
      : model_(std::move(model)), origins_(std::move(origins)) {}

  std::vector<BeliefPtr> imagine(const std::vector<Choice>& choices) override;

 private:
  void add_scores(const std::vector<BeliefPtr>& beliefs) override;
  // Adds a belief to a batch, without its notes. Gives its first row there.
  int64_t append(model::Graphs& graphs, const Belief& belief) const;

  NativeModel model_;
  const std::vector<Origin> origins_;
};

}  // namespace ootd::plans
