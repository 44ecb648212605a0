// Memory for a tape's values. Freed blocks are kept, as fresh pages from the system would cost more
// than the arithmetic on them.
#pragma once

#include <cstdint>
#include <memory>

namespace ootd::model {

struct Recycle {
  int size_class;
  void operator()(float* block) const;
};

using Floats = std::unique_ptr<float[], Recycle>;

Floats uninitialised(int64_t count);
Floats zeroed(int64_t count);

// Lets the system have the pages of freed blocks, until those are used again.
void release_free_floats();

}  // namespace ootd::model
