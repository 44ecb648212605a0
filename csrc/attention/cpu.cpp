// One sample at a time, so that nothing is padded and its scores never leave the cache.
#include <algorithm>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "attention/attention.h"
#include "cpu/parallel.h"
#include "cpu/primitives.h"

namespace ootd {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();

struct Workspace {
  Buffer queries, transposed, padding, shares, weights, score_gradients, best_gradients;
  std::vector<int64_t> favourites;
};

// Both softmaxes of one sample.
class Sample {
 public:
  Sample(const Cpu& cpu, const Attention& attention, int64_t index, Workspace& workspace)
      : primitives_(cpu.primitives),
        workspace_(workspace),
        index_(index),
        width_(attention.width),
        first_object_(attention.object_offsets[index] * width_),
        first_token_(attention.token_offsets[index] * width_),
        size_(attention.object_offsets[index + 1] - attention.object_offsets[index]),
        length_(attention.token_offsets[index + 1] - attention.token_offsets[index]),
        stride_(divide_up(length_, primitives_.lanes) * primitives_.lanes),
        objects_(attention.objects + first_object_),
        tokens_(attention.tokens + first_token_),
        for_object_(attention.similarity),
        for_both_(attention.similarity + 2 * width_),
        queries_(workspace.queries.reserve(size_ * width_)),
        transposed_(workspace.transposed.reserve(width_ * stride_)),
        shares_(workspace.shares.reserve(size_ * stride_)),
        weights_(workspace.weights.reserve(size_)) {
    score(attention.similarity + width_);
    const int64_t* known = attention.known + attention.object_offsets[index];
    workspace.favourites.resize(size_);
    for (int64_t i = 0; i < size_; ++i) {
      const Largest best = primitives_.softmax(shares_ + i * stride_, stride_);
      workspace.favourites[i] = best.index;
      const float object_term = primitives_.dot(objects_ + i * width_, for_object_, width_);
      weights_[i] = known[i] ? best.value + object_term : kNever;
    }
    primitives_.softmax(weights_, size_);
  }

  void forward(const AttentionForward& pass) const {
    multiply(size_, length_, {shares_, stride_, 1}, tokens_, pass.read + first_object_);
    multiply(1, size_, {weights_, 0, 1}, objects_, pass.attended + index_ * width_);
  }

  void backward(const AttentionBackward& pass) const {
    const float *read = pass.read + first_object_, *attended = pass.attended + index_ * width_;
    float *objects = pass.objects + first_object_, *tokens = pass.tokens + first_token_;
    float* best = workspace_.best_gradients.reserve(size_);
    for (int64_t i = 0; i < size_; ++i) {
      best[i] = primitives_.dot(objects_ + i * width_, attended, width_);
    }
    through_softmax(weights_, size_, best);

    float* scores = workspace_.score_gradients.reserve(size_ * stride_);
    primitives_.multiply(
        {size_, stride_, width_, {read, width_, 1}, {transposed_, stride_}, {scores, stride_}});
    for (int64_t i = 0; i < size_; ++i) {
      through_softmax(shares_ + i * stride_, stride_, scores + i * stride_);
      scores[i * stride_ + workspace_.favourites[i]] += best[i];
    }
    multiply(length_, size_, {shares_, 1, stride_}, read, tokens);
    multiply(length_, size_, {scores, 1, stride_}, queries_, tokens, tokens);
    multiply(size_, length_, {scores, stride_, 1}, tokens_, objects);  // the queries', for now

    float* for_object = pass.similarity + index_ * 3 * width_;
    float *for_token = for_object + width_, *for_both = for_token + width_;
    const float one = 1.0f;
    multiply(1, size_, {best, 0, 1}, objects_, for_object);
    multiply(1, size_, {&one, 0, 0}, objects, for_token);
    std::fill_n(for_both, width_, 0.0f);
    for (int64_t i = 0; i < size_; ++i) {
      float* row = objects + i * width_;
      const float weight = weights_[i], lead = best[i];
      for (int64_t e = 0; e < width_; ++e) for_both[e] += row[e] * objects_[i * width_ + e];
      for (int64_t e = 0; e < width_; ++e) {
        row[e] = row[e] * for_both_[e] + weight * attended[e] + lead * for_object_[e];
      }
    }
  }

 private:
  void score(const float* for_token) {
    for (int64_t at = 0; at < size_ * width_; at += width_) {
      for (int64_t e = 0; e < width_; ++e) {
        queries_[at + e] = objects_[at + e] * for_both_[e] + for_token[e];
      }
    }
    std::fill_n(transposed_, width_ * stride_, 0.0f);
    primitives_.transpose({tokens_, width_}, length_, width_, {transposed_, stride_});
    float* padding = workspace_.padding.reserve(stride_);
    std::fill(std::fill_n(padding, length_, 0.0f), padding + stride_, kNever);
    primitives_.multiply({size_,
                          stride_,
                          width_,
                          {queries_, width_, 1},
                          {transposed_, stride_},
                          {shares_, stride_},
                          {padding, 0}});
  }

  // A product in which `right`, `result` and `initial` have rows of the model's width.
  void multiply(int64_t rows, int64_t depth, Strided left, const float* right, float* result,
                const float* initial = nullptr) const {
    primitives_.multiply(
        {rows, width_, depth, left, {right, width_}, {result, width_}, {initial, width_}});
  }

  // Turns the gradients of a softmax's results into those of its inputs.
  void through_softmax(const float* shares, int64_t count, float* gradients) const {
    const float mean = primitives_.dot(shares, gradients, count);
    for (int64_t i = 0; i < count; ++i) gradients[i] = shares[i] * (gradients[i] - mean);
  }

  const Primitives& primitives_;
  Workspace& workspace_;
  const int64_t index_, width_;
  const int64_t first_object_, first_token_;  // in floats
  const int64_t size_, length_;               // objects, tokens
  const int64_t stride_;                      // the tokens, rounded up to whole vectors
  const float *objects_, *tokens_, *for_object_, *for_both_;
  float* queries_;     // [size, width]
  float* transposed_;  // [width, stride]
  float* shares_;      // [size, stride], each object's softmax over the tokens
  float* weights_;     // [size], the softmax over the objects
};

void check_offsets(const int64_t* offsets, int64_t samples, int64_t rows, const std::string& name) {
  const int64_t* end = offsets + samples + 1;
  if (offsets[0] != 0 || offsets[samples] != rows ||
      std::adjacent_find(offsets, end, std::greater_equal<>()) != end) {
    throw std::invalid_argument(name + " must rise at each step, from 0 to the " +
                                std::to_string(rows) + " rows");
  }
}

template <typename Visit>
void for_each_sample(const Cpu& cpu, const Attention& attention, Visit visit) {
  const int64_t samples = attention.samples;
  check_offsets(attention.object_offsets, samples, attention.object_count, "object_offsets");
  check_offsets(attention.token_offsets, samples, attention.token_count, "token_offsets");
  const double pairs = 1.0 * attention.object_count * attention.token_count / (samples + 1);
  run_tasks<Workspace>(cpu, samples, pairs * attention.width, [&](int64_t i, Workspace& workspace) {
    visit(Sample(cpu, attention, i, workspace));
  });
}

}  // namespace

void attention_forward(const Cpu& cpu, const Attention& attention, const AttentionForward& pass) {
  for_each_sample(cpu, attention, [&](const Sample& sample) { sample.forward(pass); });
}

void attention_backward(const Cpu& cpu, const Attention& attention, const AttentionBackward& pass) {
  for_each_sample(cpu, attention, [&](const Sample& sample) { sample.backward(pass); });
}

}  // namespace ootd
