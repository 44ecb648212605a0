// The entries of one graph's resampled loss (A.2): its edges, then draws from its non-edges.
#pragma once

#include <cmath>

#include "complex/complex.h"
#include "hash.h"

namespace ootd {

// A draw is a hash of the seed, the graph's edges and the draw's number. It needs no state, so it
// is the same on every device, in any order of evaluation and anywhere in a batch.
class Sampler {
 public:
  OOTD_EVERYWHERE Sampler(const Graphs& graphs, int64_t graph, const Edges& edges,
                          const Resampling& resampling)
      : first_(graphs.offsets[graph]),
        size_(graphs.size(graph)),
        relations_(graphs.relation_count),
        positives_(edges.leaving(first_, size_)),
        non_edges_(size_ * relations_ * size_ - positives_.count) {
    const double wanted = resampling.ratio * (positives_.count > 0 ? positives_.count : 1);
    draws_ = non_edges_ > 0 ? static_cast<int64_t>(ceil(wanted)) : 0;
    negative_weight_ = resampling.importance && draws_ > 0 ? 1.0 * non_edges_ / draws_ : 1.0;
    uint64_t fingerprint = non_edges_;
    for (const Edge& edge : positives_) fingerprint += place(edge);
    key_ = mix(mix(resampling.seed) + fingerprint);
  }

  OOTD_EVERYWHERE int64_t count() const { return positives_.count + draws_; }
  OOTD_EVERYWHERE bool is_edge(int64_t index) const { return index < positives_.count; }
  OOTD_EVERYWHERE float weight(int64_t index) const {
    return is_edge(index) ? 1 : negative_weight_;
  }

  OOTD_EVERYWHERE Edge entry(int64_t index) const {
    if (is_edge(index)) return positives_.data[index];
    const int64_t drawn = rank(index);
    return entry_at(drawn + partition_point(positives_.count, [&](int64_t k) {
                      return non_edges_before(k) <= drawn;
                    }));
  }

  // The parts of `entry`, for a caller that draws many at once.
  OOTD_EVERYWHERE const Edges& edges() const { return positives_; }
  // A draw's position among the non-edges. It skips each edge that has no more of them before it.
  OOTD_EVERYWHERE int64_t rank(int64_t index) const {
    return (mix(key_ + (index - positives_.count) * kGoldenStep) >> 1) % non_edges_;
  }
  OOTD_EVERYWHERE int64_t non_edges_before(int64_t edge) const {
    return place(positives_.data[edge]) - edge;
  }
  OOTD_EVERYWHERE int64_t places() const { return non_edges_ + positives_.count; }
  // An entry's position among all those of the graph, in sorted order.
  OOTD_EVERYWHERE int64_t place(const Edge& edge) const {
    return ((edge.subject - first_) * relations_ + edge.relation) * size_ + edge.object - first_;
  }
  OOTD_EVERYWHERE Edge entry_at(int64_t at) const {
    return places() >> 32 ? divided<uint64_t>(at) : divided<uint32_t>(at);  // which is far quicker
  }

 private:
  template <typename Number>
  OOTD_EVERYWHERE Edge divided(Number at) const {
    const Number size = size_, relations = relations_, query = at / size;
    return {first_ + int64_t(query / relations), int64_t(query % relations),
            first_ + int64_t(at % size)};
  }

  int64_t first_, size_, relations_;
  Edges positives_;
  int64_t non_edges_, draws_;
  float negative_weight_;
  uint64_t key_;
};

}  // namespace ootd
