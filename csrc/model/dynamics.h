// The twin of GraphDynamics, in ootd/world/dynamics.py.
#pragma once

#include "model/tape.h"

namespace ootd::model {

struct Before {
  Graphs graphs;
  Triples actions;  // one for each graph
  Index known;
};

// It borrows its arguments. Each `noise` may be null.
class Dynamics {
 public:
  // Encodes what the prior and the posterior share.
  Dynamics(Tape& tape, const Grammar& grammar, const Before& before, float min_scale);

  Gaussian prior(const Value& noise);
  Gaussian posterior(const Texts& texts, const Value& noise);
  Triples decode(const Value& states);

 private:
  Value mix(const std::string& name, const std::vector<Part>& parts);
  Value directions(const Texts& texts);

  Tape& tape_;
  const Grammar& grammar_;
  const Before& before_;
  const Ragged& rows_;
  const float min_scale_;
  Value identities_, objects_, features_;
};

}  // namespace ootd::model
