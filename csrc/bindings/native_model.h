// A model that the tree can ask without Python.
#pragma once

#include "mcts/search.h"

namespace ootd {

struct NativeModel {
  mcts::Model expand;
};

}  // namespace ootd
