// For ootd/world/native_switch.py, which must see at each move whether any of some thousand objects
// has been replaced. This compares addresses, and so reads few of the objects themselves.
#include <pybind11/pybind11.h>

namespace py = pybind11;

namespace ootd {
namespace {

// Calls visit(part) for the keys and the values of a dictionary or of a class's namespace, for the
// code of a function, and for the class of anything else. The owner itself ends each one's parts.
template <typename Visit>
void for_each_part(const py::list& owners, Visit visit) {
  constexpr size_t kAhead = 8;  // after a game's step, few of them are still in the cache
  for (size_t next = 0; next < owners.size(); ++next) {
    if (next + kAhead < owners.size()) {
      __builtin_prefetch(PyList_GET_ITEM(owners.ptr(), next + kAhead));
    }
    const py::handle owner = PyList_GET_ITEM(owners.ptr(), next);
    PyObject *table = owner.ptr(), *key, *value;
    if (PyType_Check(table)) table = reinterpret_cast<PyTypeObject*>(table)->tp_dict;
    if (table && PyDict_Check(table)) {
      for (Py_ssize_t at = 0; PyDict_Next(table, &at, &key, &value); visit(value)) visit(key);
    } else if (PyFunction_Check(owner.ptr())) {
      visit(PyFunction_GetCode(owner.ptr()));
    } else {
      visit(reinterpret_cast<PyObject*>(Py_TYPE(owner.ptr())));
    }
    visit(owner.ptr());
  }
}

py::list parts_of(const py::list& owners) {
  py::list parts;
  for_each_part(owners, [&](PyObject* part) { parts.append(py::handle(part)); });
  return parts;
}

bool have_parts(const py::list& owners, const py::list& parts) {
  const Py_ssize_t count = parts.size();
  Py_ssize_t at = 0;
  bool are_same = true;
  for_each_part(owners, [&](PyObject* part) {
    are_same &= at < count && PyList_GET_ITEM(parts.ptr(), at) == part;
    ++at;
  });
  return are_same && at == count;
}

}  // namespace

void bind_watch(py::module_& module) {
  module.def("parts_of", parts_of);
  module.def("have_parts", have_parts);
}

}  // namespace ootd
