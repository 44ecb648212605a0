// Connects one call of an operator to Torch, without linking Torch.
#pragma once

#include <pybind11/pybind11.h>

#include <initializer_list>
#include <type_traits>
#include <vector>

#include "bindings/dlpack.h"
#include "cpu/primitives.h"
#include "devices.h"

namespace ootd {

namespace py = pybind11;

// The build of the primitives that calls use. It starts as the widest that the processor has.
const Primitives*& chosen_primitives();

// With those primitives, and as many threads as Torch has.
Cpu current_cpu();

// A dimension that must have this size, or that sets the size if it is still unknown.
struct Size {
  const char* name;
  int64_t value = -1;

  operator int64_t() const { return value; }
};

template <typename T>
struct Result {
  py::object tensor;
  T* data;
};

// A tensor's own memory, of any shape.
struct Whole {
  float* data;
  int64_t size;
  int dimensions;
  int64_t rows, width;  // the last two dimensions, or 1
};

// The tensor must hold contiguous floats on the CPU, and `size` of them if that is given.
Whole whole(py::handle tensor, int64_t size = -1);

// Checks the inputs, makes the results on their device and keeps both alive.
class Call {
 public:
  using Shape = std::initializer_list<Size*>;

  // Every tensor must be on the device of this one, which must also be read as an input of floats.
  Call(py::handle first, const char* name);

  // For work that has no CUDA form.
  Call& on_cpu() {
    if (device_.device_kind != dlpack::kCpu) throw py::value_error("this kernel needs CPU tensors");
    return *this;
  }

  // The contiguous values of a tensor. T is float or int64_t.
  template <typename T>
  const T* input(py::handle tensor, const char* name, Shape shape) {
    return static_cast<const T*>(read(tensor, name, shape, std::is_integral_v<T>));
  }

  template <typename T>
  const T* optional(py::handle tensor, const char* name, Shape shape) {
    return tensor.is_none() ? nullptr : input<T>(tensor, name, shape);
  }

  template <typename T>
  Result<T> result(std::initializer_list<int64_t> shape) {
    const Result<void> made = allocate(shape, std::is_integral_v<T>);
    return {made.tensor, static_cast<T*>(made.data)};
  }

  // Calls kernel(Cpu) or kernel(Gpu), without the GIL. The GPU must be Torch's current one, which
  // ootd/ops/_registry.py sees to.
  template <typename Kernel>
  auto run(Kernel kernel) {
#ifdef OOTD_CUDA
    if (device_.device_kind == dlpack::kCuda) {
      const Gpu gpu = this->gpu();
      const py::gil_scoped_release release;
      return kernel(gpu);
    }
#endif
    const Cpu cpu = current_cpu();
    const py::gil_scoped_release release;
    return kernel(cpu);
  }

  // For a kernel that has no CUDA form: calls kernel(Cpu, arguments...).
  template <typename Kernel, typename... Arguments>
  void run_on_cpu(Kernel kernel, const Arguments&... arguments) {
    on_cpu();
    const Cpu cpu = current_cpu();
    const py::gil_scoped_release release;
    kernel(cpu, arguments...);
  }

 private:
  const void* read(py::handle tensor, const char* name, Shape shape, bool integers);
  Result<void> allocate(std::initializer_list<int64_t> shape, bool integers);
  Gpu gpu();

  py::handle first_;
  const char* first_name_;
  dlpack::View device_;
  std::vector<py::object> temporaries_;
};

}  // namespace ootd
