#include "model/weights.h"

#include <algorithm>
#include <stdexcept>

namespace ootd::model {

Weight::Weight(const float* source, int64_t matrices, int64_t rows, int64_t width, int64_t place)
    : matrices(matrices),
      rows(rows),
      width(width),
      place(place),
      data_(uninitialised(matrices * rows * width)) {
  std::copy_n(source, matrices * rows * width, data_.get());
}

const float* Weight::transposed(const Primitives& primitives) const {
  std::call_once(transposing_, [&] {
    transposed_ = uninitialised(matrices * rows * width);
    for (int64_t at = 0; at < matrices * rows * width; at += rows * width) {
      primitives.transpose({data() + at, width}, rows, width, {transposed_.get() + at, rows});
    }
  });
  return transposed_.get();
}

void Weights::add(const std::string& name, const float* source, int64_t matrices, int64_t rows,
                  int64_t width) {
  weights_.try_emplace(name, source, matrices, rows, width, size_);
  size_ += matrices * rows * width;
}

const Weight& Weights::operator[](const std::string& name) const {
  const auto found = weights_.find(name);
  if (found == weights_.end()) throw std::invalid_argument("the model has no weight " + name);
  return found->second;
}

}  // namespace ootd::model
