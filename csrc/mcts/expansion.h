// What the search asks of a model, and what the model answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ootd::mcts {

// Edges whose outcome is not known yet.
struct Request {
  std::vector<int64_t> parents;  // [leaves] the caller's index of the state acted in
  std::vector<int64_t> actions;  // [leaves] position among that state's actions
};

// The outcome of each edge of a request.
struct Expansion {
  std::vector<int64_t> states;         // [leaves] the caller's index of the new state
  std::vector<double> rewards;         // [leaves]
  std::vector<uint8_t> ended;          // [leaves]
  std::vector<double> values;          // [leaves] estimate of what follows the new state
  std::vector<int64_t> action_counts;  // [leaves]
  std::vector<double> action_values;   // [sum(action_counts)] initial Q of the new edges
};

// Throws std::invalid_argument unless `expansion` answers a request for `leaves` edges. What
// follows an ending is never read, so it need not be finite.
void validate(const Expansion& expansion, size_t leaves);

// Throws std::invalid_argument, naming the entry, unless numbers[begin:end] are all finite.
void require_finite(const char* name, const std::vector<double>& numbers, size_t begin, size_t end);

}  // namespace ootd::mcts
