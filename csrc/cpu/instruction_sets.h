// Finds out, at run time, which builds of the primitives this processor can run.
#pragma once

#include <vector>

#include "cpu/primitives.h"

namespace ootd {

// From the baseline to the widest.
std::vector<const Primitives*> available_instruction_sets();

}  // namespace ootd
