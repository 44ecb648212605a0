#include <pybind11/pybind11.h>

namespace ootd {
void bind_tree(pybind11::module_& module);
}

PYBIND11_MODULE(_C, module) { ootd::bind_tree(module); }
