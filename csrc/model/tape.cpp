#include "model/tape.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "cpu/primitives.h"

namespace ootd::model {
namespace {

void check_rows(const Index* rows, int64_t least, int64_t count) {
  if (!rows) return;
  uint64_t signs = 0;  // of the distances to both ends, which is a vector loop on any processor
  for (uint64_t row : *rows) signs |= (row - least) | (count - 1 - row);
  if (signs >> 63)
    throw std::out_of_range("a row is outside the " + std::to_string(count) + " rows");
}

int64_t length(const Route& route, const Value& source) {
  return route.from ? route.from->size() : source->rows;
}

// For a target of that many rows.
RowRoute checked(const Route& route, const Value& source, int64_t rows) {
  const int64_t count = length(route, source);
  require(count == (route.to ? static_cast<int64_t>(route.to->size()) : rows), "a route");
  check_rows(route.to, 0, rows);
  check_rows(route.from, -1, source->rows);
  const auto data = [](const Index* list) { return list ? list->data() : nullptr; };
  return {count, source->width, data(route.to), data(route.from), route.scale};
}

// The way back of a route, with its own copy of the lists.
struct Return {
  Return(const RowRoute& there) : route(there) {
    if (there.from) to.emplace(there.from, there.from + there.count);
    if (there.to) from.emplace(there.to, there.to + there.count);
  }
  RowRoute operator()() const {
    return {route.count, route.width, to ? to->data() : nullptr, from ? from->data() : nullptr,
            route.scale};
  }

  RowRoute route;
  std::optional<Index> to, from;
};

}  // namespace

void require(bool fit, std::string_view what) {
  if (!fit) throw std::invalid_argument("the shapes of " + std::string(what) + " do not fit");
}

Value Tape::fresh(int64_t rows, int64_t width) {
  Floats values = uninitialised(rows * width);
  return std::make_shared<Matrix>(Matrix{rows, width, values.get(), std::move(values)});
}

Value Tape::weight(const std::string& name) const {
  const Weight& found = (*weights_)[name];
  float* data = const_cast<float*>(found.data());  // it is sealed
  return std::make_shared<Matrix>(
      Matrix{found.matrices * found.rows, found.width, data, {}, {}, &found, false, true});
}

Value Tape::constant(const float* source, int64_t rows, int64_t width) const {
  const Value value = fresh(rows, width);
  std::copy_n(source, value->size(), value->data);
  value->is_constant = value->is_sealed = true;
  return value;
}

Value Tape::zeros(int64_t rows, int64_t width) const {
  const Value value = fresh(rows, width);
  std::fill_n(value->data, value->size(), 0.0f);
  return value;
}

Value Tape::take(const Value& source, const Route& route) {
  require(!route.to, "a route");
  const Value result = fresh(length(route, source), source->width);
  const RowRoute rows = checked(route, source, result->rows);
  cpu_.primitives.copy_rows(rows, source->data, result->data);
  if (!records_) return result;
  const bool is_copy = !route.from && route.scale == 1;
  record({source}, [=, back = Return(rows)] {
    if (!result->gradient) return;
    if (is_copy) return add_gradient(source, std::move(result->gradient));
    cpu_.primitives.add_rows(back(), result->gradient.get(), gradient(source));
  });
  return result;
}

Value Tape::add(Value target, const Value& source, const Route& route) {
  if (target->is_sealed) throw std::logic_error("a value that has been read cannot be added to");
  require(target->width == source->width, "a sum");
  const RowRoute rows = checked(route, source, target->rows);
  cpu_.primitives.add_rows(rows, source->data, target->data);
  if (!records_) return target;
  record({source}, [=, back = Return(rows)] {
    if (!target->gradient) return;
    cpu_.primitives.add_rows(back(), target->gradient.get(), gradient(source));
  });
  return target;
}

Value Tape::mean(const Value& source, const Ragged& rows) {
  const Value shares = fresh(rows.samples(), source->width);
  for (int64_t i = 0; i < shares->rows; ++i) {
    std::fill_n(shares->row(i), shares->width, 1.0f / std::max<int64_t>(rows.length(i), 1));
  }
  return times(add(zeros(shares->rows, shares->width), source, to(rows.owner)), shares);
}

Value Tape::max(const Value& source, const Index& to, int64_t rows) {
  const Value result = zeros(rows, source->width);
  const int64_t width = checked({&to}, source, rows).width;
  for (int64_t i = 0; i < source->rows; ++i) {
    float* target = result->row(to[i]);
    const float* values = source->row(i);
    for (int64_t e = 0; e < width; ++e) target[e] = values[e] > target[e] ? values[e] : target[e];
  }
  record({source, result}, [=] {
    if (!result->gradient) return;
    float* gradients = gradient(source);
    for (int64_t i = 0; i < source->rows; ++i) {  // the first of equals takes it all
      float *upstream = result->gradient.get() + to[i] * width, *target = gradients + i * width;
      const float *values = source->row(i), *largest = result->row(to[i]);
      for (int64_t e = 0; e < width; ++e) {
        const float share = values[e] == largest[e] ? upstream[e] : 0.0f;
        target[e] += share;
        upstream[e] -= share;
      }
    }
  });
  return result;
}

Value Tape::times(const Value& left, const Value& right) {
  require(left->rows == right->rows && left->width == right->width, "a product");
  const Value result = fresh(left->rows, left->width);
  const auto add_products = cpu_.primitives.add_products;
  add_products(nullptr, left->data, right->data, result->size(), result->data);
  record({left, right}, [=] {
    if (!result->gradient) return;
    for (const auto& [values, other] : {std::pair(left, right), std::pair(right, left)}) {
      float* sums = gradient(values);
      add_products(sums, result->gradient.get(), other->data, result->size(), sums);
    }
  });
  return result;
}

Value Tape::join(std::initializer_list<Columns> pieces) {
  int64_t width = 0, start = 0;
  for (const Columns& piece : pieces) width += piece.count;
  const Value result = fresh(pieces.begin()->value->rows, width);
  for (const Columns& piece : pieces) {
    const Value& values = piece.value;
    require(values->rows == result->rows && piece.first + piece.count <= values->width, "columns");
    for (int64_t i = 0; i < values->rows; ++i) {
      std::copy_n(values->row(i) + piece.first, piece.count, result->row(i) + start);
    }
    record({values}, [=] {
      if (!result->gradient) return;
      float* target = gradient(values) + piece.first;
      const float* upstream = result->gradient.get() + start;
      for (int64_t i = 0; i < values->rows; ++i, target += values->width, upstream += width) {
        for (int64_t e = 0; e < piece.count; ++e) target[e] += upstream[e];
      }
    });
    start += piece.count;
  }
  return result;
}

float* Tape::gradient(const Value& value) {
  if (value->weight) return gradients_.get() + value->weight->place;
  if (!value->gradient) value->gradient = zeroed(value->size());
  return value->gradient.get();
}

void Tape::add_gradient(const Value& value, Floats more) {
  if (!value->weight && !value->gradient) {
    value->gradient = std::move(more);
  } else {
    cpu_.primitives.add_rows({1, value->size(), nullptr, nullptr, 1}, more.get(), gradient(value));
  }
}

void Tape::seed(const Value& value, const float* upstream) {
  Floats copy = uninitialised(value->size());
  std::copy_n(upstream, value->size(), copy.get());
  add_gradient(value, std::move(copy));
}

Value Tape::backward() {
  gradients_ = zeroed(weights_->size());
  for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  return std::make_shared<Matrix>(
      Matrix{1, weights_->size(), gradients_.get(), std::move(gradients_)});
}

}  // namespace ootd::model
