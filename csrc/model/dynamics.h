// The twin of GraphDynamics, in ootd/world/dynamics.py.
#pragma once

#include "model/tape.h"

namespace ootd::model {

struct Before {
  Graphs graphs;
  Commands actions;  // one for each graph
  Index known;
};

struct States {
  Gaussian gaussian;
  Added added;
};

// It borrows its arguments. Each `noise` may be null.
class Dynamics {
 public:
  // Encodes what the prior and the posterior share.
  Dynamics(Tape& tape, const Grammar& grammar, const Before& before, float min_scale);

  States prior(const Value& noise);
  States posterior(const Texts& texts, const Value& noise);
  // The likeliest edges that break no rule. A large belief that `is_imagined` must be alone.
  Triples believe(const States& states, bool is_imagined);

 private:
  Value mix(const std::string& name, const std::vector<Part>& parts);

  Tape& tape_;
  const Grammar& grammar_;
  const Before& before_;
  const Ragged& rows_;
  const float min_scale_;
  Value identities_, objects_, features_;
};

}  // namespace ootd::model
