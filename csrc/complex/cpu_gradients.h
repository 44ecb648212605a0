// One graph's share of the gradients, for the CPU kernels.
#pragma once

#include <algorithm>

#include "complex/complex.h"

namespace ootd {

// Starts at zero, for the graph's entries to add to.
class OwnGradients {
 public:
  OwnGradients(const Graphs& graphs, int64_t graph, const GraphGradients& gradients)
      : width_(graphs.width),
        stride_(graphs.parameter_width()),
        states_(gradients.states),
        parameters_(gradients.parameters + graph * graphs.relation_count * stride_),
        added_(graphs.added),
        added_logits_(gradients.added_logits) {
    std::fill_n(state(graphs.offsets[graph]), graphs.size(graph) * width_, 0.0f);
    std::fill_n(parameters_, graphs.relation_count * stride_, 0.0f);
    const Edges own = added_.leaving(graphs.offsets[graph], graphs.size(graph));
    std::fill_n(added_logits_ + added_.index_of(own.data), own.count, 0.0f);
  }

  float* state(int64_t row) const { return states_ + row * width_; }
  float* relation(int64_t relation) const { return parameters_ + relation * stride_; }
  float& bias(int64_t index) const { return relation(index)[width_]; }
  float& bonus(int64_t index) const { return relation(index)[width_ + 1]; }
  // `element` points into the batch's added entries.
  float& added_logit(const Edge* element) const { return added_logits_[added_.index_of(element)]; }

 private:
  int64_t width_, stride_;
  float *states_, *parameters_;
  Edges added_;
  float* added_logits_;
};

}  // namespace ootd
