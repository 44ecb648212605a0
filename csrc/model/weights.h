// A copy of a Torch module's tensors, under their Torch names. Any number of threads may read it.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "cpu/primitives.h"
#include "model/floats.h"

namespace ootd::model {

// Seen as `matrices` of `rows` by `width`, which are its last two dimensions.
class Weight {
 public:
  Weight(const float* source, int64_t matrices, int64_t rows, int64_t width, int64_t place);

  const float* data() const { return data_.get(); }
  // [matrices, width, rows], made when it is first needed.
  const float* transposed(const Primitives& primitives) const;

  const int64_t matrices, rows, width;
  const int64_t place;  // among the gradients of all the weights

 private:
  Floats data_;
  mutable Floats transposed_;
  mutable std::once_flag transposing_;
};

class Weights {
 public:
  void add(const std::string& name, const float* source, int64_t matrices, int64_t rows,
           int64_t width);

  bool has(const std::string& name) const { return weights_.count(name); }
  // Throws std::invalid_argument if there is none.
  const Weight& operator[](const std::string& name) const;
  // In floats, in the order of adding.
  int64_t size() const { return size_; }

 private:
  std::unordered_map<std::string, Weight> weights_;
  int64_t size_ = 0;
};

}  // namespace ootd::model
