#include <string>

#include "bindings/call.h"
#include "cpu/instruction_sets.h"

#ifndef OOTD_CUDA
#define OOTD_CUDA_ARCHITECTURES ""
#endif

namespace ootd {

void bind_attention(py::module_& module);
void bind_complex(py::module_& module);
void bind_graph_layer(py::module_& module);
void bind_learning(py::module_& module);
void bind_linear(py::module_& module);
void bind_model(py::module_& module);
void bind_object_mlp(py::module_& module);
void bind_tree(py::module_& module);
void bind_watch(py::module_& module);
namespace model {
void bind_batches(py::module_& module);
void bind_beliefs(py::module_& module);
}  // namespace model
namespace plans {
void bind_plans(py::module_& module);
}

namespace {

void use_instruction_set(const std::string& name) {
  for (const Primitives* set : available_instruction_sets()) {
    if (set->name != name) continue;
    chosen_primitives() = set;
    return;
  }
  throw py::value_error("this processor has no instruction set called " + name);
}

void bind_build(py::module_& module) {
  py::list sets;
  for (const Primitives* set : available_instruction_sets()) sets.append(set->name);
  module.attr("instruction_sets") = py::tuple(sets);
  module.def("instruction_set", [] { return chosen_primitives()->name; });
  module.def("use_instruction_set", use_instruction_set);
  module.attr("cuda_architectures") = OOTD_CUDA_ARCHITECTURES;
  module.attr("openmp") = static_cast<bool>(OOTD_OPENMP);
}

}  // namespace
}  // namespace ootd

PYBIND11_MODULE(_C, module) {
  ootd::bind_build(module);
  ootd::bind_attention(module);
  ootd::bind_complex(module);
  ootd::bind_graph_layer(module);
  ootd::bind_linear(module);
  ootd::bind_learning(module);
  ootd::bind_model(module);
  ootd::bind_object_mlp(module);
  ootd::bind_tree(module);
  ootd::bind_watch(module);
  ootd::model::bind_batches(module);
  ootd::model::bind_beliefs(module);
  ootd::plans::bind_plans(module);
}
