// ootd._C.routes: arrays in, lists out, and the GIL.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

#include "bindings/arrays.h"
#include "routes/search.h"

namespace ootd {
namespace {

routes::States to_states(const py::object& answer) {
  if (!py::isinstance<py::tuple>(answer) || py::len(answer) != 11) {
    throw py::type_error(std::string("States are needed, got ") + Py_TYPE(answer.ptr())->tp_name);
  }
  const auto fields = py::reinterpret_borrow<py::tuple>(answer);
  return {to_vector<int64_t>("States.keys", fields[0]),
          to_vector<double>("States.distances", fields[1]),
          to_vector<bool>("States.reached", fields[2]),
          to_vector<int64_t>("States.feature_counts", fields[3]),
          to_vector<int64_t>("States.features", fields[4]),
          to_vector<double>("States.feature_delays", fields[5]),
          to_vector<int64_t>("States.action_counts", fields[6]),
          to_vector<int64_t>("States.actions", fields[7]),
          to_vector<double>("States.costs", fields[8]),
          to_vector<double>("States.delays", fields[9]),
          to_vector<double>("States.prices", fields[10])};
}

py::list search_routes(const py::object& roots, const py::object& model, int64_t budget,
                       int64_t leaves) {
  const routes::States first = to_states(roots);
  const auto ask = [&model](const routes::Request& request) {
    const py::gil_scoped_acquire gil;
    return to_states(model(to_array(request.parents), to_array(request.actions)));
  };
  std::vector<std::optional<routes::Route>> found;
  {
    const py::gil_scoped_release no_gil;
    found = routes::search(first, ask, {budget, leaves});
  }
  py::list paths;
  for (const auto& route : found) {
    paths.append(route ? py::object(py::make_tuple(route->states, route->actions)) : py::none());
  }
  return paths;
}

}  // namespace

void bind_routes(py::module_& parent) {
  py::module_ module = parent.def_submodule("routes", "The search behind plans for goals.");
  module.def("search", &search_routes);
}

}  // namespace ootd
