#include "bindings/call.h"

#include <pybind11/gil_safe_call_once.h>

#include <stdexcept>
#include <string>

#include "cpu/instruction_sets.h"

namespace ootd {
namespace {

struct Torch {
  py::module_ module = py::module_::import("torch");
  py::object tensor = module.attr("Tensor");
  py::object int64 = module.attr("int64");
  py::object thread_count = module.attr("get_num_threads");
  const dlpack::Exchange* exchange;

  Torch() {
    const py::object capsule = py::getattr(tensor, "__dlpack_c_exchange_api__", py::none());
    if (!py::isinstance<py::capsule>(capsule)) throw py::import_error("ootd needs torch >= 2.11");
    exchange = py::capsule(capsule).get_pointer<dlpack::Exchange>();
    while (exchange && exchange->major_version != dlpack::kMajorVersion) exchange = exchange->older;
    if (!exchange || !exchange->view) throw py::import_error("this torch does not offer DLPack 1");
  }
};

const Torch& torch() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<Torch> storage;
  return storage.call_once_and_store_result([] { return Torch(); }).get_stored();
}

std::string describe(py::handle tensor, const char* attribute) {
  return py::str(tensor.attr(attribute));
}

dlpack::View view_of(py::handle tensor, const char* name) {
  if (!py::isinstance(tensor, torch().tensor)) {
    throw py::type_error(std::string(name) + " must be a tensor");
  }
  dlpack::View view;
  if (torch().exchange->view(tensor.ptr(), &view) != 0) throw py::error_already_set();
  if (view.device_kind == dlpack::kPinnedCpu) view.device_kind = dlpack::kCpu;
  if (view.device_kind == dlpack::kCpu) view.device_index = 0;
  return view;
}

void* data_of(const dlpack::View& view) { return static_cast<char*>(view.data) + view.byte_offset; }

bool is_contiguous(const dlpack::View& view) {
  int64_t expected = 1;
  for (int i = view.dimensions - 1; i >= 0 && view.strides; expected *= view.shape[i--]) {
    if (view.shape[i] > 1 && view.strides[i] != expected) return false;
  }
  return true;
}

void match_shape(const dlpack::View& view, const char* name, Call::Shape shape) {
  bool matches = view.dimensions == static_cast<int>(shape.size());
  for (int i = 0; matches && i < view.dimensions; ++i) {
    Size& size = *shape.begin()[i];
    if (size.value < 0) size.value = view.shape[i];
    matches = size.value == view.shape[i];
  }
  if (matches) return;
  std::string wanted, found;
  for (const Size* size : shape) {
    wanted += (wanted.empty() ? "" : ", ") + std::string(size->name);
    if (size->value >= 0) wanted += " = " + std::to_string(size->value);
  }
  for (int i = 0; i < view.dimensions; ++i) {
    found += (i == 0 ? "" : ", ") + std::to_string(view.shape[i]);
  }
  throw py::value_error(name + (" must have shape [" + wanted + "], not [" + found + "]"));
}

}  // namespace

const Primitives*& chosen_primitives() {
  static const Primitives* chosen = available_instruction_sets().back();
  return chosen;
}

Whole whole(py::handle tensor, int64_t size) {
  const dlpack::View view = view_of(tensor, "a weight");
  const int count = view.dimensions;
  Whole memory{static_cast<float*>(data_of(view)), 1, count, count > 1 ? view.shape[count - 2] : 1,
               count > 0 ? view.shape[count - 1] : 1};
  for (int i = 0; i < count; ++i) memory.size *= view.shape[i];
  if (view.device_kind != dlpack::kCpu || view.number_kind != dlpack::kFloat || view.bits != 32 ||
      !is_contiguous(view)) {
    throw py::value_error("a weight must be a contiguous tensor of torch.float32 on the CPU");
  }
  if (size >= 0 && size != memory.size) throw py::value_error("a weight has the wrong size");
  return memory;
}

Call::Call(py::handle first, const char* name)
    : first_(first), first_name_(name), device_(view_of(first, name)) {
  if (device_.device_kind == dlpack::kCpu) return;
  const std::string where = name + (" is on " + describe(first, "device"));
  if (device_.device_kind != dlpack::kCuda) {
    throw py::value_error(where + ", but ootd has kernels only for the CPU and CUDA");
  }
#ifndef OOTD_CUDA
  throw std::runtime_error(where +
                           ", but ootd was built without CUDA: put nvcc on PATH and "
                           "install it again, or use the CPU");
#endif
}

const void* Call::read(py::handle tensor, const char* name, Shape shape, bool integers) {
  const dlpack::View view = view_of(tensor, name);
  if (view.device_kind != device_.device_kind || view.device_index != device_.device_index) {
    throw py::value_error(name + (" is on " + describe(tensor, "device")) + ", but " + first_name_ +
                          " is on " + describe(first_, "device"));
  }
  if (view.number_kind != (integers ? dlpack::kSignedInteger : dlpack::kFloat) ||
      view.bits != (integers ? 64 : 32)) {
    throw py::type_error(std::string(name) + " must be torch." + (integers ? "int64" : "float32") +
                         ", not " + describe(tensor, "dtype"));
  }
  match_shape(view, name, shape);
  if (is_contiguous(view)) return data_of(view);
  temporaries_.push_back(tensor.attr("contiguous")());
  return data_of(view_of(temporaries_.back(), name));
}

Result<void> Call::allocate(std::initializer_list<int64_t> shape, bool integers) {
  py::tuple sizes(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) sizes[i] = shape.begin()[i];
  const py::object make = first_.attr("new_empty");
  py::object tensor = integers ? make(sizes, py::arg("dtype") = torch().int64) : make(sizes);
  return {tensor, data_of(view_of(tensor, "a result"))};
}

Cpu current_cpu() { return {*chosen_primitives(), torch().thread_count().cast<int>()}; }

Gpu Call::gpu() {
  void* stream = nullptr;
  if (torch().exchange->current_stream(dlpack::kCuda, device_.device_index, &stream) != 0) {
    throw py::error_already_set();
  }
  // Torch's allocator reuses memory in stream order, so scratch may be dropped once work is queued.
  return {stream, [this](size_t bytes) {
            const py::gil_scoped_acquire acquire;
            const Result<void> words = allocate({divide_up(bytes, 8)}, true);
            temporaries_.push_back(words.tensor);
            return words.data;
          }};
}

}  // namespace ootd
