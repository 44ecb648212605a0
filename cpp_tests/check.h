// Assertions for the C++ tests. Unlike assert(), they stay on in release builds.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                                           \
  do {                                                                             \
    if (!(condition)) {                                                            \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                                \
    }                                                                              \
  } while (false)

#define CHECK_NEAR(actual, expected, tolerance) \
  CHECK(std::fabs((actual) - (expected)) <= (tolerance))
