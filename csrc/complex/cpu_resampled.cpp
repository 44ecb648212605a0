// The resampled loss scores its few entries one by one.
#include <algorithm>
#include <optional>
#include <vector>

#include "complex/complex.h"
#include "complex/cpu_gradients.h"
#include "complex/faults.h"
#include "complex/sampler.h"
#include "cpu/parallel.h"
#include "cpu/primitives.h"

namespace ootd {
namespace {

constexpr int64_t kChunk = 256;

// Tells whether a graph's entry has the bonus, mostly without a search.
class Remembered {
 public:
  void take(const Sampler& sampler, const Edges& previous) {
    edges_ = previous;
    is_exact_ = sampler.places() <= kBits;
    std::fill_n(words_, divide_up(std::min(sampler.places(), kBits), 64), 0);
    for (const Edge& edge : previous) {
      const uint64_t bit = sampler.place(edge) & (kBits - 1);
      words_[bit / 64] |= uint64_t{1} << bit % 64;
    }
  }

  bool has(const Edge& entry, int64_t place) const {
    const uint64_t bit = place & (kBits - 1);
    const bool may_have = words_[bit / 64] >> bit % 64 & 1;
    return is_exact_ ? may_have : may_have && edges_.contains(entry);
  }

 private:
  static constexpr int64_t kBits = 1 << 17;  // one for each place, as far as they go round

  uint64_t words_[kBits / 64];
  Edges edges_;
  bool is_exact_;
};

// Entries wait here so that their searches overlap, and their softplus fills a vector.
struct Chunk {
  Edge entries[kChunk];
  bool remembered[kChunk];
  const Edge* added[kChunk];  // null for an entry with no added logit
  float slopes[kChunk];
  std::vector<int64_t> non_edges_before;  // for each edge
  Remembered previous;
};

// For each of `keys`, how many of `sorted` are no larger. All the searches take each step together.
void count_up_to(const std::vector<int64_t>& sorted, const int64_t* keys, int64_t count,
                 int64_t* found) {
  std::fill_n(found, count, 0);
  for (int64_t left = sorted.size(); left > 0; left = left == 1 ? 0 : left - left / 2) {
    const int64_t step = std::max<int64_t>(left / 2, 1);
    for (int64_t i = 0; i < count; ++i) found[i] += (sorted[found[i] + step - 1] <= keys[i]) * step;
  }
}

// Fills the chunk with `count` draws from `start`, as Sampler::entry gives them.
void draw(const Sampler& sampler, int64_t start, int64_t count, Chunk& chunk) {
  int64_t ranks[kChunk], skipped[kChunk];
  for (int64_t i = 0; i < count; ++i) ranks[i] = sampler.rank(start + i);
  count_up_to(chunk.non_edges_before, ranks, count, skipped);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = ranks[i] + skipped[i];
    chunk.entries[i] = sampler.entry_at(place);
    chunk.remembered[i] = chunk.previous.has(chunk.entries[i], place);
  }
}

float graph_loss(const Primitives& primitives, const Graphs& graphs, int64_t graph,
                 const Loss& loss, const Resampling& resampling, Chunk& chunk) {
  const Sampler sampler(graphs, graph, loss.edges, resampling);
  const Edges edges = sampler.edges();
  const Edges added = graphs.added.leaving(graphs.offsets[graph], graphs.size(graph));
  chunk.previous.take(sampler,
                      graphs.remembered().leaving(graphs.offsets[graph], graphs.size(graph)));
  std::optional<OwnGradients> of_graph;
  if (loss.differentiate) of_graph.emplace(graphs, graph, loss.gradients);
  double total = 0;
  // An edge, whose sign is -1, costs softplus(-logit).
  const auto add = [&](const Edge* entries, int64_t count, float sign, float weight) {
    primitives.score(graphs, entries, count, chunk.slopes);
    for (int64_t i = 0; i < count; ++i) {
      const float bonuses[] = {0, graphs.bonus ? graphs.bonus[entries[i].relation] : 0};
      chunk.slopes[i] = sign * (chunk.slopes[i] + bonuses[chunk.remembered[i]]);
    }
    const int64_t searches = added.count > 0 ? count : 0;
    for (int64_t i = 0; i < searches; ++i) chunk.added[i] = added.find(entries[i]);
    for (int64_t i = 0; i < searches; ++i) {
      if (!chunk.added[i]) continue;
      chunk.slopes[i] += sign * graphs.added_logits[graphs.added.index_of(chunk.added[i])];
    }
    total += weight * primitives.softplus(chunk.slopes, count);
    if (!of_graph) return;
    int64_t kept = 0;  // an entry far from the threshold has a slope of exactly 0
    for (int64_t i = 0; i < count; ++i) {
      const float slope = chunk.slopes[i] * (sign * weight), shares[] = {0, slope};
      of_graph->bonus(entries[i].relation) += shares[chunk.remembered[i]];
      if (searches && chunk.added[i]) of_graph->added_logit(chunk.added[i]) += slope;
      chunk.entries[kept] = entries[i];
      chunk.slopes[kept] = slope;
      kept += slope != 0;
    }
    primitives.score_backward(graphs, chunk.entries, kept, chunk.slopes,
                              {of_graph->state(0), of_graph->relation(0)});
  };

  chunk.non_edges_before.resize(edges.count);
  for (int64_t start = 0; start < edges.count; start += kChunk) {
    const int64_t count = std::min(kChunk, edges.count - start);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t before = chunk.non_edges_before[start + i] =
          sampler.non_edges_before(start + i);
      chunk.remembered[i] = chunk.previous.has(edges.data[start + i], before + start + i);
    }
    add(edges.data + start, count, -1, 1);
  }
  for (int64_t start = edges.count; start < sampler.count(); start += kChunk) {
    const int64_t count = std::min(kChunk, sampler.count() - start);
    draw(sampler, start, count, chunk);
    add(chunk.entries, count, 1, sampler.weight(start));
  }
  return total;
}

}  // namespace

void complex_resampled_loss(const Cpu& cpu, const Graphs& graphs, const Loss& loss,
                            const Resampling& resampling) {
  check_indices(graphs, loss.edges);
  const double entries = (1 + resampling.ratio) * (loss.edges.count + graphs.count);
  const double operations = 16 * entries * graphs.width;
  run_tasks<Chunk>(cpu, graphs.count, operations, [&](int64_t graph, Chunk& chunk) {
    loss.values[graph] = graph_loss(cpu.primitives, graphs, graph, loss, resampling, chunk);
  });
}

}  // namespace ootd
