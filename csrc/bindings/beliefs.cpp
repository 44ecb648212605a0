// ootd._C.beliefs: the rules that a belief follows on either path.
#include "bindings/beliefs.h"

#include "model/reach.h"

namespace ootd::model {
namespace {

Corrections to_corrections(std::vector<float> blind_risks, const Indices& in_goal, float unknowable,
                           const py::tuple& asked, Index undescribed) {
  const auto edges = [](const py::object& set) {
    Triples triples;
    for (const py::handle edge : set) {
      const auto [subject, relation, object] = edge.cast<std::array<int64_t, 3>>();
      triples.push_back({subject, relation, object});
    }
    return triples;
  };
  Corrections all{std::move(blind_risks), flattened(in_goal), unknowable, {}, undescribed};
  for (const py::handle command : asked) {
    all.asked.push_back({command.attr("code").cast<Index>(), edges(command.attr("needs")),
                         edges(command.attr("bars")), command.attr("chance").cast<float>()});
  }
  return all;
}

}  // namespace

void bind_beliefs(py::module_& parent) {
  py::module_ module = parent.def_submodule("beliefs", "Exclusions, reach, notes and corrections.");
  py::class_<Exclusions>(module, "Exclusions")
      .def(py::init([](std::vector<Index> rivals, const Indices& roles) {
        return Exclusions(std::move(rivals), flattened(roles), roles.shape(1));
      }))
      .def("clashing",
           [](const Exclusions& self, const Indices& offsets, const Indices& edges) {
             return as_array(self.clashing(ragged_at(flattened(offsets)), triples_in(edges)));
           })
      .def("obeyed", [](const Exclusions& self, const Indices& offsets, const Indices& edges,
                        const Indices& clashing, const Array<float>& logits) {
        return as_array(self.obeyed(ragged_at(flattened(offsets)), triples_in(edges),
                                    flattened(clashing), flattened(logits)));
      });

  module.def("reached", [](const Indices& offsets, const Indices& edges, const Indices& actions,
                           int64_t constants, int64_t all_pairs) {
    const std::vector<char> rows = reached(ragged_at(flattened(offsets)), triples_in(edges),
                                           commands_in(actions), constants, all_pairs);
    return py::array_t<bool>(rows.size(), reinterpret_cast<const bool*>(rows.data()));
  });

  py::class_<NoteKinds>(module, "NoteKinds")
      .def(py::init<int64_t, int64_t, int64_t, int64_t, int64_t>(), py::arg("tried"),
           py::arg("quoted"), py::arg("links"), py::arg("max_forms"), py::arg("once_held"));
  module.def("noted", [](const NoteKinds& kinds, const Indices& offsets, const Indices& notes,
                         const Indices& commands, const Index& events, const Indices& edges) {
    return as_array(noted(kinds, ragged_at(flattened(offsets)), triples_in(notes),
                          commands_in(commands), events, triples_in(edges)));
  });

  py::class_<Corrections>(module, "Corrections")
      .def(py::init(&to_corrections))
      .def("applied",
           [](const Corrections& self, py::handle given, const Indices& edges, bool is_listed) {
             Scores scores = scores_in(given);
             self.apply(scores, triples_in(edges), is_listed);
             return as_tuple(scores);
           });
}

}  // namespace ootd::model
