// ootd._C.batches: work on lists of edges and commands, mostly for ootd/world/batch.py and
// inputs.py. In NumPy, each would take a dozen calls, which cost more than a move's arithmetic.
#include "bindings/beliefs.h"

namespace ootd::model {
namespace {

// Adds `shift` to the rows in `count` edges or commands, which are all but the second column.
void copy_moved(const int64_t* source, int64_t count, int64_t width, int64_t shift,
                int64_t* target) {
  for (const int64_t* end = source + count * width; source != end; source += width) {
    for (int64_t column = 0; column < width; ++column) {
      *target++ = source[column] + (column == 1 ? 0 : shift);
    }
  }
}

py::tuple counting(const Index& lengths) {
  Ragged rows;
  for (int64_t length : lengths) {
    require(length >= 0, "a batch");
    rows.append(length);
  }
  return py::make_tuple(as_array(rows.offsets), as_array(rows.owner));
}

Indices place(const std::vector<Indices>& each, const Indices& offsets) {
  require(!each.empty() && each.size() <= size_t(offsets.size()), "a batch");
  py::ssize_t count = 0;
  for (const Indices& triples : each) {
    require(triples.ndim() == 2 && triples.shape(1) == each[0].shape(1), "a batch");
    count += triples.shape(0);
  }
  const py::ssize_t width = each[0].shape(1);
  Indices joined({count, width});
  int64_t* next = joined.mutable_data();
  const int64_t* shift = offsets.data();
  for (const Indices& triples : each) {
    copy_moved(triples.data(), triples.shape(0), width, *shift++, next);
    next += triples.size();
  }
  return joined;
}

py::list separate(const Indices& triples, const Indices& offsets) {
  require(triples.ndim() == 2 && triples.shape(1) > 0, "a batch");
  const py::ssize_t count = triples.shape(0), width = triples.shape(1);
  py::list each;
  for (py::ssize_t sample = 1, first = 0, last = 0; sample < offsets.size(); ++sample) {
    while (last < count && triples.data()[last * width] < offsets.data()[sample]) ++last;
    Indices part({last - first, width});
    copy_moved(triples.data() + first * width, last - first, width, -offsets.data()[sample - 1],
               part.mutable_data());
    each.append(part);
    first = last;
  }
  return each;
}

// The mentions of a batch's texts, and which of its objects are known.
py::tuple join_steps(const std::vector<Indices>& mentions, const Index& known,
                     const Indices& given) {
  const Ragged rows = ragged_at(flattened(given));
  require(mentions.size() == known.size() && known.size() == size_t(rows.samples()), "a batch");
  Index joined;
  for (size_t sample = 0; sample < mentions.size(); ++sample) {
    for (int64_t row : flattened(mentions[sample])) {
      joined.push_back(row < 0 ? row : row + rows.offsets[sample]);
    }
  }
  py::array_t<bool> is_known(rows.owner.size());
  bool* next = is_known.mutable_data();
  for (size_t row = 0; row < rows.owner.size(); ++row) {
    *next++ = int64_t(row) - rows.offsets[rows.owner[row]] < known[rows.owner[row]];
  }
  return py::make_tuple(as_array(joined), is_known);
}

py::array_t<int64_t> told_of(const Indices& edges, const Indices& offsets, int64_t constants,
                             const Indices& before, const Indices& given, const Indices& mentions) {
  const Ragged rows = ragged_at(flattened(offsets));
  std::vector<char> is_told;
  for (int64_t sample : rows.owner) {
    is_told.push_back(int64_t(is_told.size()) - rows.offsets[sample] < constants);
  }
  for (const Edge& edge : triples_in(before)) {
    is_told.at(edge.subject) = is_told.at(edge.object) = true;
  }
  const Commands actions = commands_in(given);
  for (size_t at = 0; at < actions.codes.size(); ++at) {
    if (at % actions.width != 1) is_told.at(actions.codes[at]) = true;
  }
  for (int64_t row : flattened(mentions)) {
    if (row >= 0) is_told.at(row) = true;
  }
  Triples kept;
  for (const Edge& edge : triples_in(edges)) {
    if (is_told.at(edge.subject) && is_told.at(edge.object)) kept.push_back(edge);
  }
  return as_array(kept);
}

// The edges or commands with `rows[row]` for each row, less those in which that is -1.
Indices renumbered(const Indices& triples, const Indices& given) {
  require(triples.ndim() == 2, "a batch");
  const Index rows = flattened(given);
  const py::ssize_t width = triples.shape(1);
  Index kept, moved(width);
  for (const int64_t* next = triples.data(); next != triples.data() + triples.size();
       next += width) {
    for (int64_t column = 0; column < width; ++column) {
      moved[column] = column == 1 ? next[column] : rows.at(next[column]);
    }
    if (std::find(moved.begin(), moved.end(), -1) != moved.end()) continue;
    kept.insert(kept.end(), moved.begin(), moved.end());
  }
  return Indices({py::ssize_t(kept.size()) / std::max<py::ssize_t>(width, 1), width}, kept.data());
}

// The place of a command.
std::optional<int64_t> find(const Indices& commands, const Indices& code) {
  require(commands.ndim() == 2 && commands.shape(1) == code.size(), "a command");
  for (int64_t at = 0; at < commands.shape(0); ++at) {
    if (std::equal(code.data(), code.data() + code.size(), commands.data(at))) return at;
  }
  return std::nullopt;
}

// The sorted `edges` that are in none of the sorted `others`.
py::array_t<int64_t> without(const Indices& edges, const py::iterable& others) {
  Triples left = triples_in(edges);
  for (auto next = others.begin(); !left.empty() && next != others.end(); ++next) {
    const Triples other = triples_in(next->cast<Indices>());
    const auto is_there = [&](const Edge& edge) {
      return std::binary_search(other.begin(), other.end(), edge);
    };
    left.erase(std::remove_if(left.begin(), left.end(), is_there), left.end());
  }
  return as_array(left);
}

}  // namespace

void bind_batches(py::module_& parent) {
  py::module_ module = parent.def_submodule("batches", "Joining samples, and taking them apart.");
  module.def("counting", counting);
  module.def("place", place);
  module.def("separate", separate);
  module.def("join_steps", join_steps);
  module.def("told_of", told_of);
  module.def("renumbered", renumbered);
  module.def("find", find);
  module.def("without", without);
}

}  // namespace ootd::model
