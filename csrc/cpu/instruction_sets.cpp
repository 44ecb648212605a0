#include "cpu/instruction_sets.h"

namespace ootd {

namespace baseline {
extern const Primitives kPrimitives;
}
namespace avx2 {
extern const Primitives kPrimitives;
}
namespace avx512 {
extern const Primitives kPrimitives;
}

std::vector<const Primitives*> available_instruction_sets() {
  std::vector<const Primitives*> sets{&baseline::kPrimitives};
#ifdef OOTD_X86
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi")) {
    sets.push_back(&avx2::kPrimitives);
    if (__builtin_cpu_supports("avx512f")) sets.push_back(&avx512::kPrimitives);
  }
#endif
  return sets;
}

}  // namespace ootd
