// What the route search asks of a model, and what the model answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ootd::routes {

// Steps to be imagined. States are numbered in the order in which they were described, from 0.
struct Request {
  std::vector<int64_t> parents;  // [steps] the state acted in
  std::vector<int64_t> actions;  // [steps] position among that state's actions
};

// A batch of states. Features and actions are listed state after state. An infinite delay or price
// means never.
struct States {
  std::vector<int64_t> keys;            // [states] equal for states that are the same
  std::vector<double> distances;        // [states] a guess at the cost that is left
  std::vector<uint8_t> reached;         // [states] it is what the search is for
  std::vector<int64_t> feature_counts;  // [states]
  std::vector<int64_t> features;        // [features]
  std::vector<double> feature_delays;   // [features] of an action that is new with this feature
  std::vector<int64_t> action_counts;   // [states]
  std::vector<int64_t> actions;         // [actions] equal for the same action in different states
  std::vector<double> costs;            // [actions] paid by every route that takes it
  std::vector<double> delays;           // [actions] added to its rank in the queue, and no more
  std::vector<double> prices;           // [actions] of ending a route with it, unimagined
};

// Throws std::invalid_argument unless `states` describes `count` states.
void validate(const States& states, size_t count);

}  // namespace ootd::routes
