// The amounts of ootd/planning/costs.py, which has their values and their meanings.
#pragma once

#include <cstdint>
#include <limits>

namespace ootd::plans {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Costs {
  // These are floats, as the chances are that they meet.
  float rejection, loss, discovery, long_shot, faint, likely, sure, unknowable;
  double repeat, failure, idle_discovery, new_place, unfinished, unknown_way, greed, aside;
  double with_tool, with_change, alike, patience;
  int64_t max_failures, max_departures, max_changed, leaves, min_patience;
};

}  // namespace ootd::plans
