// What is expected of the commands of one belief, and how rules correct that, on both paths.
// ootd/world/scores.py and corrections.py explain them.
#pragma once

#include <array>
#include <optional>

#include "model/batch.h"

namespace ootd::model {

enum Event { kReward, kWon, kLost, kReveals };
using Outcome = std::array<float, 4>;

struct Scores {
  Commands commands;
  std::vector<Outcome> outcomes;
  std::vector<float> values;
  std::optional<std::vector<float>> chances;

  int64_t size() const { return outcomes.size(); }
  float chance(int64_t choice) const { return chances ? (*chances)[choice] : 1; }
  // The place of a command, or -1.
  int64_t find(const int64_t* code) const;
};

struct Asked {
  Index code;
  Triples needs, bars;
  float chance;
};

struct Corrections {
  std::vector<float> blind_risks;  // by form, as far as any has one
  Index in_goal;                   // by relation
  float unknowable;
  std::vector<Asked> asked;
  Index undescribed;

  // For a belief with those `edges`. If it `is_listed`, it gets no more commands.
  void apply(Scores& scores, const Triples& edges, bool is_listed) const;
};

}  // namespace ootd::model
