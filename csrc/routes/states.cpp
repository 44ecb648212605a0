#include "routes/states.h"

#include <stdexcept>
#include <string>

namespace ootd::routes {
namespace {

template <typename Element>
void require_size(const char* name, const std::vector<Element>& field, size_t size) {
  if (field.size() == size) return;
  throw std::invalid_argument(std::string("States.") + name + " has " +
                              std::to_string(field.size()) + " entries, where " +
                              std::to_string(size) + " are needed");
}

template <typename Element>
void require_amounts(const char* name, const std::vector<Element>& field, size_t size) {
  require_size(name, field, size);
  for (const Element amount : field) {
    if (amount >= 0) continue;  // which NaN is not
    throw std::invalid_argument(std::string("States.") + name + " must be 0 or more");
  }
}

// `counts` must divide `listed` exactly. Subtracting cannot overflow, as a sum might.
void require_counts(const char* name, const std::vector<int64_t>& counts, size_t size,
                    const std::vector<int64_t>& listed) {
  require_amounts(name, counts, size);
  auto left = static_cast<int64_t>(listed.size());
  for (size_t index = 0; index < size && left >= 0; ++index) left -= counts[index];
  if (left == 0) return;
  throw std::invalid_argument(std::string("States.") + name + " must add up to " +
                              std::to_string(listed.size()));
}

}  // namespace

void validate(const States& states, size_t count) {
  require_size("keys", states.keys, count);
  require_amounts("distances", states.distances, count);
  require_size("reached", states.reached, count);
  require_counts("feature_counts", states.feature_counts, count, states.features);
  require_amounts("feature_delays", states.feature_delays, states.features.size());
  require_counts("action_counts", states.action_counts, count, states.actions);
  require_amounts("costs", states.costs, states.actions.size());
  require_amounts("delays", states.delays, states.actions.size());
  require_amounts("prices", states.prices, states.actions.size());
}

}  // namespace ootd::routes
