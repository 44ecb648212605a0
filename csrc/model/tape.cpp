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

void check_unsealed(const Value& target) {
  if (target->is_sealed) throw std::logic_error("a value that has been read cannot be added to");
}

// Moves the gradient of a maximum to the values that equal it. So the first of equals takes it all.
void pass_to_equals(const float* values, const float* largest, int64_t width, float* upstream,
                    float* gradients) {
  for (int64_t e = 0; e < width; ++e) {
    const float share = values[e] == largest[e] ? upstream[e] : 0.0f;
    gradients[e] += share;
    upstream[e] -= share;
  }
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
  check_unsealed(target);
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
    for (int64_t i = 0; i < source->rows; ++i) {
      float* upstream = result->gradient.get() + to[i] * width;
      pass_to_equals(source->row(i), result->row(to[i]), width, upstream, gradients + i * width);
    }
  });
  return result;
}

Value Tape::running_max(const Value& source, std::vector<Span> spans) {
  const int64_t count = spans.size(), width = source->width;
  const Value result = fresh(count, width);
  std::vector<char> lengthens(count);
  for (int64_t i = count - 1; i >= 0; --i) {
    if (spans[i].first < 0 || spans[i].last > source->rows) throw std::out_of_range("a span");
    lengthens[i] = i && spans[i].first == spans[i - 1].first && spans[i].last >= spans[i - 1].last;
    if (lengthens[i]) spans[i].first = spans[i - 1].last;
  }
  for (int64_t i = 0; i < count; ++i) {
    float* target = result->row(i);
    lengthens[i] ? std::copy_n(target - width, width, target) : std::fill_n(target, width, 0.0f);
    for (int64_t row = spans[i].first; row < spans[i].last; ++row) {
      const float* values = source->row(row);
      for (int64_t e = 0; e < width; ++e) target[e] = values[e] > target[e] ? values[e] : target[e];
    }
  }
  record({source, result}, [=, spans = std::move(spans)] {
    if (!result->gradient) return;
    float* gradients = gradient(source);
    for (int64_t i = count - 1; i >= 0; --i) {
      float* upstream = result->gradient.get() + i * width;
      const float* largest = result->row(i);
      if (lengthens[i]) pass_to_equals(largest - width, largest, width, upstream, upstream - width);
      for (int64_t row = spans[i].first; row < spans[i].last; ++row) {
        pass_to_equals(source->row(row), largest, width, upstream, gradients + row * width);
      }
    }
  });
  return result;
}

Value Tape::add_elements(Value target, const Value& source, Index to, Index from) {
  check_unsealed(target);
  require(to.size() == from.size(), "a route");
  check_rows(&to, 0, target->size());
  check_rows(&from, 0, source->size());
  for (size_t i = 0; i < to.size(); ++i) target->data[to[i]] += source->data[from[i]];
  record({source}, [=, to = std::move(to), from = std::move(from)] {
    if (!target->gradient) return;
    float* gradients = gradient(source);
    for (size_t i = 0; i < to.size(); ++i) gradients[from[i]] += target->gradient[to[i]];
  });
  return target;
}

Value Tape::rectify(Value target) {
  check_unsealed(target);
  std::for_each(target->data, target->data + target->size(), [](float& x) { x = x < 0 ? 0 : x; });
  record({target}, [=] {
    if (!target->gradient) return;
    cpu_.primitives.pass_rectified(target->data, target->size(), target->gradient.get());
  });
  return target;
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
