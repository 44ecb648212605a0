#include "mcts/expansion.h"

#include <cmath>
#include <stdexcept>
#include <string>

namespace ootd::mcts {
namespace {

void require_length(const char* name, size_t length, size_t leaves) {
  if (length == leaves) return;
  throw std::invalid_argument(std::string(name) + " has " + std::to_string(length) +
                              " entries, but the model was asked about " + std::to_string(leaves) +
                              " edges");
}

void require_counts_match(const Expansion& expansion) {
  const auto mismatch = [&](const char* relation) {
    return std::invalid_argument("Expansion.action_values has " +
                                 std::to_string(expansion.action_values.size()) + " entries, " +
                                 relation + " than the sum of Expansion.action_counts");
  };
  // Counting down cannot overflow, as a sum could.
  auto left = static_cast<int64_t>(expansion.action_values.size());
  for (const int64_t count : expansion.action_counts) {
    if (count < 0) {
      throw std::invalid_argument("Expansion.action_counts must not be negative, got " +
                                  std::to_string(count));
    }
    if (count > left) throw mismatch("fewer");
    left -= count;
  }
  if (left > 0) throw mismatch("more");
}

}  // namespace

void require_finite(const char* name, const std::vector<double>& numbers, size_t begin,
                    size_t end) {
  for (size_t index = begin; index < end; ++index) {
    if (std::isfinite(numbers[index])) continue;
    throw std::invalid_argument(std::string(name) + "[" + std::to_string(index) +
                                "] must be finite, got " + std::to_string(numbers[index]));
  }
}

void validate(const Expansion& expansion, size_t leaves) {
  require_length("Expansion.states", expansion.states.size(), leaves);
  require_length("Expansion.rewards", expansion.rewards.size(), leaves);
  require_length("Expansion.ended", expansion.ended.size(), leaves);
  require_length("Expansion.values", expansion.values.size(), leaves);
  require_length("Expansion.action_counts", expansion.action_counts.size(), leaves);
  require_counts_match(expansion);
  require_finite("Expansion.rewards", expansion.rewards, 0, leaves);
  size_t begin = 0;
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    const size_t end = begin + expansion.action_counts[leaf];
    if (!expansion.ended[leaf]) {
      require_finite("Expansion.values", expansion.values, leaf, leaf + 1);
      require_finite("Expansion.action_values", expansion.action_values, begin, end);
    }
    begin = end;
  }
}

}  // namespace ootd::mcts
