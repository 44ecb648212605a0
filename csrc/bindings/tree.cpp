#include <pybind11/pybind11.h>

namespace ootd {
void bind_tree(pybind11::module_& module) { module.def_submodule("mcts"); }
}  // namespace ootd
