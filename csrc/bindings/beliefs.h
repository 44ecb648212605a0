// Between NumPy's arrays and the parts of a belief. Each of these copies what it is given.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "model/notes.h"
#include "model/scores.h"
#include "model/tape.h"

namespace py = pybind11;

namespace ootd::model {

template <typename Number>
using Array = py::array_t<Number, py::array::c_style | py::array::forcecast>;
using Indices = Array<int64_t>;

template <typename Number>
std::vector<Number> flattened(const Array<Number>& array) {
  return {array.data(), array.data() + array.size()};
}

// A Row is a struct of numbers.
template <typename Row, typename Number>
std::vector<Row> rows_in(const Array<Number>& array) {
  require(array.ndim() == 2 && array.shape(1) * sizeof(Number) == sizeof(Row), "an array");
  const Row* first = reinterpret_cast<const Row*>(array.data());
  return {first, first + array.shape(0)};
}

inline Triples triples_in(const Array<int64_t>& array) { return rows_in<Edge>(array); }

inline Commands commands_in(const Array<int64_t>& array) {
  require(array.ndim() == 2 && array.shape(1) >= 3, "the commands");
  return {array.shape(1), flattened(array)};
}

inline Ragged ragged_at(const Index& offsets) {
  require(!offsets.empty() && offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()),
          "a batch");
  Ragged ragged;
  for (size_t i = 1; i < offsets.size(); ++i) ragged.append(offsets[i] - offsets[i - 1]);
  return ragged;
}

// From a Python Scores.
inline Scores scores_in(py::handle given) {
  Scores scores{commands_in(Array<int64_t>(given.attr("commands"))),
                rows_in<Outcome>(Array<float>(given.attr("outcomes"))),
                flattened(Array<float>(given.attr("values")))};
  if (const py::object chances = given.attr("chances"); !chances.is_none()) {
    scores.chances = flattened<float>(chances);
  }
  const size_t count = scores.commands.size();
  require(scores.outcomes.size() == count && scores.values.size() == count &&
              (!scores.chances || scores.chances->size() == count),
          "the scores");
  return scores;
}

template <typename Number>
py::array_t<Number> as_array(const std::vector<Number>& numbers) {
  return py::array_t<Number>(numbers.size(), numbers.data());
}

inline py::array_t<int64_t> as_array(const Triples& triples) {
  const py::ssize_t count = triples.size();
  return py::array_t<int64_t>({count, py::ssize_t{3}},
                              reinterpret_cast<const int64_t*>(triples.data()));
}

inline py::array_t<int64_t> as_array(const Commands& commands) {
  const py::ssize_t count = commands.size(), width = commands.width;
  return py::array_t<int64_t>({count, width}, commands.codes.data());
}

// The arguments of a Python Scores.
inline py::tuple as_tuple(const Scores& scores) {
  const py::ssize_t count = scores.size();
  const auto* outcomes = reinterpret_cast<const float*>(scores.outcomes.data());
  return py::make_tuple(
      as_array(scores.commands), py::array_t<float>({count, py::ssize_t{4}}, outcomes),
      as_array(scores.values), scores.chances ? py::object(as_array(*scores.chances)) : py::none());
}

}  // namespace ootd::model
