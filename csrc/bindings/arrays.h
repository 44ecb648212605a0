// Between a caller's array-likes and vectors, for the searches.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace py = pybind11;

namespace ootd {

// NumPy cannot read every tensor. For anything else, its own error names the cause.
inline std::string why_no_array(py::handle source, const py::error_already_set& error) {
  if (py::hasattr(source, "requires_grad")) {
    const std::string device = py::str(source.attr("device"));
    if (source.attr("requires_grad").cast<bool>()) {
      return " is a tensor that requires gradients: pass tensor.detach()";
    }
    if (device != "cpu") return " is a tensor on " + device + ": pass tensor.cpu()";
    if (std::string(py::str(source.attr("dtype"))) == "torch.bfloat16") {
      return " is a tensor of bfloat16, which NumPy lacks: pass tensor.float()";
    }
  }
  return " is not an array that NumPy can read: " + std::string(py::str(error.value()));
}

inline py::array as_array(const char* name, py::handle source) {
  try {
    return py::array(py::reinterpret_borrow<py::object>(source));
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;  // KeyboardInterrupt
    py::raise_from(error, PyExc_TypeError, (name + why_no_array(source, error)).c_str());
    throw py::error_already_set();
  }
}

// Copies a one-dimensional array-like, refusing casts that change the kind of number. Element is
// double, int64_t or bool; flags come back as bytes.
template <typename Element>
auto to_vector(const char* name, py::handle source) {
  constexpr bool kFlag = std::is_same_v<Element, bool>;
  constexpr bool kReal = std::is_same_v<Element, double>;
  constexpr std::string_view kNumpyKinds = kReal ? "fiub" : kFlag ? "biu" : "iu";
  constexpr const char* kWanted = kReal ? "real numbers" : kFlag ? "booleans" : "integers";

  using Stored = std::conditional_t<kFlag, uint8_t, Element>;
  constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  using Typed = py::array_t<Element, py::array::c_style | py::array::forcecast | kAligned>;
  const auto copy = [](const py::array& typed) {
    const auto* first = static_cast<const Stored*>(typed.data());
    return std::vector<Stored>(first, first + typed.size());
  };
  if (Typed::check_(source)) {  // as is usual, and a conversion would take longer than the copy
    const auto array = py::reinterpret_borrow<py::array>(source);
    if (array.ndim() == 1 && array.flags() & kAligned) return copy(array);
  }
  const py::array array = as_array(name, source);
  if (array.size() > 0 && kNumpyKinds.find(array.dtype().kind()) == std::string_view::npos) {
    throw py::type_error(std::string(name) + " must hold " + kWanted + ", got " +
                         std::string(py::str(array.dtype())));
  }
  if (array.ndim() != 1) {
    throw py::value_error(std::string(name) + " must have one dimension, got shape " +
                          std::string(py::str(array.attr("shape"))));
  }
  return copy(Typed(array));
}

template <typename Element>
py::array_t<Element> to_array(const std::vector<Element>& elements) {
  py::array_t<Element> array(elements.size());
  std::copy(elements.begin(), elements.end(), array.mutable_data());
  return array;
}

}  // namespace ootd
