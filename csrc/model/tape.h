// The operations that the native model is written in. A tape that records can then run them
// backwards, which gives the gradient of every weight.
//
// A weight's name is its Torch name. Shapes that do not fit throw std::invalid_argument, and rows
// that do not exist throw std::out_of_range.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "devices.h"
#include "model/floats.h"
#include "model/grammar.h"
#include "model/weights.h"

namespace ootd::model {

struct Matrix {
  int64_t rows, width;
  float* data;
  Floats owned;
  Floats gradient;         // null while it is zero
  const Weight* weight{};  // if it is one
  bool is_constant{};      // it needs no gradient
  bool is_sealed{};        // a backward step will read it, so nothing may be added to it

  int64_t size() const { return rows * width; }
  float* row(int64_t index) const { return data + index * width; }
};

using Value = std::shared_ptr<Matrix>;

// Row from[i] of a source goes to row to[i] of a target. A list that is left out is 0, 1, 2 and so
// on, and -1 in `from` is a row of zeros.
struct Route {
  const Index* to = nullptr;
  const Index* from = nullptr;
  float scale = 1;
};

inline Route to(const Index& rows, float scale = 1) { return {&rows, nullptr, scale}; }
inline Route from(const Index& rows, float scale = 1) { return {nullptr, &rows, scale}; }

// Some columns of a layer's input. The layer is applied before a route, where the rows are few.
struct Part {
  Part(Value value, Route route = {}) : value(std::move(value)), route(route) {}

  Value value;
  Route route;
};

struct Columns {
  Value value;
  int64_t first, count;
};

struct Gaussian {
  Value mean, scale, sample;
};

// Logits that are added to some of the decoder's.
struct Added {
  Triples edges;  // sorted and distinct
  Value logits;   // [edges, 1], or null if nothing is added
};

// The ComplEx decoder's arguments.
struct Decoder {
  Value states;
  const Index& offsets;
  Value relations, bias, bonus;
  const Triples& previous;  // sorted
  const Added& added;
};

// The rows from `first` up to, but without, `last`.
struct Span {
  int64_t first, last;
};

enum class Then { kNothing, kRectify };

// Throws std::invalid_argument, naming `what`, unless its shapes `fit`.
void require(bool fit, std::string_view what);

class Tape {
 public:
  Tape(const Cpu& cpu, std::shared_ptr<const Weights> weights, bool records)
      : cpu_(cpu), weights_(std::move(weights)), records_(records) {}

  const Cpu& cpu() const { return cpu_; }
  // On the same weights. It does not record.
  Tape branch(int threads) const { return {{cpu_.primitives, threads}, weights_, false}; }
  bool has(const std::string& name) const { return weights_->has(name); }

  // Rows and elements, in tape.cpp.
  Value weight(const std::string& name) const;
  Value constant(const float* source, int64_t rows, int64_t width) const;
  static Value fresh(int64_t rows, int64_t width);  // uninitialised
  Value zeros(int64_t rows, int64_t width) const;
  // A new value, with a row for each of the route.
  Value take(const Value& source, const Route& route = {});
  // Changes `target`, which nothing may have read yet, and returns it.
  Value add(Value target, const Value& source, const Route& route = {});
  Value mean(const Value& source, const Ragged& rows);
  // The largest of 0 and of all that is sent to each of `rows` rows.
  Value max(const Value& source, const Index& to, int64_t rows);
  // A row for each span: the largest of 0 and its rows. A span that only lengthens the one before
  // it costs no more than its new rows.
  Value running_max(const Value& source, std::vector<Span> spans);
  // `add` for single elements, which count through all rows.
  Value add_elements(Value target, const Value& source, Index to, Index from);
  // A ReLU, in place as `add` is.
  Value rectify(Value target);
  Value times(const Value& left, const Value& right);
  Value join(std::initializer_list<Columns> pieces);

  // The kernels, in layers.cpp.
  // The parts stand side by side, and at least one has no route. The result is added to any
  // `start`.
  Value linear(const std::string& name, const std::vector<Part>& parts, Then then = Then::kNothing,
               Value start = {});
  // left @ right^T
  Value products(const Value& left, const Value& right);
  // layer_norm(relu(source))
  Value normalise(const std::string& name, const Value& source);
  Value graph_layer(const std::string& name, const Value& nodes, const Triples& edges,
                    const Value& coefficients);
  // What each object reads, and each sample's attended object.
  std::pair<Value, Value> attention(const std::string& name, const Value& objects,
                                    const Ragged& object_rows, const Index& known,
                                    const Value& tokens, const Ragged& token_rows);
  // With no noise and no recording, only the mean is made, and it is the sample too.
  Gaussian object_mlp(const std::string& name, const Value& inputs, const Index& slots,
                      const Value& noise, float min_scale);
  // These have no gradient. The first gives the triples whose logit is above 0.
  Triples decode(const Decoder& decoder);
  std::vector<float> logits(const Decoder& decoder, const Triples& edges) const;

  // For a layer that writes its own loops.
  bool records() const { return records_; }
  // Keeps a step of the backward pass, which reads these values.
  template <typename Step>
  void record(std::initializer_list<Value> read, Step step) {
    for (const Value& value : read) value->is_sealed = true;
    if (records_) steps_.emplace_back(std::move(step));
  }
  // Where such a step adds to a value's gradient.
  float* gradient(const Value& value);

  // Adds to the gradient of a value, before `backward`.
  void seed(const Value& value, const float* upstream);
  // [1, weights]: their gradients, in their order. This uses the recording up.
  Value backward();

  // The multiplications of the matrix products so far, going forwards.
  double multiplications = 0;

 private:
  Value product(Value target, const Value& inputs, const Weight& weight, int64_t first_input,
                const Value& bias, Then then);
  void add_gradient(const Value& value, Floats gradient);

  const Cpu cpu_;
  const std::shared_ptr<const Weights> weights_;
  const bool records_;
  std::vector<std::function<void()>> steps_;
  Floats gradients_;
};

}  // namespace ootd::model
