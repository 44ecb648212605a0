// The resampled loss scores its few entries one by one.
#include <algorithm>
#include <optional>

#include "complex/complex.h"
#include "complex/cpu_gradients.h"
#include "complex/faults.h"
#include "complex/sampler.h"
#include "cpu/parallel.h"
#include "cpu/primitives.h"

namespace ootd {
namespace {

constexpr int64_t kChunk = 128;

// Entries wait here so that their softplus can be taken a vector at a time.
struct Chunk {
  Edge entries[kChunk];
  bool remembered[kChunk];
  float slopes[kChunk];
  float costs[kChunk];
};

Triple<const float> operands(const Graphs& graphs, const Edge& entry) {
  return {graphs.states + entry.subject * graphs.width,
          graphs.relations + entry.relation * graphs.width,
          graphs.states + entry.object * graphs.width};
}

float graph_loss(const Primitives& primitives, const Graphs& graphs, int64_t graph,
                 const Loss& loss, const Resampling& resampling, Chunk& chunk) {
  const Sampler sampler(graphs, graph, loss.edges, resampling);
  const Edges previous = graphs.remembered().leaving(graphs.offsets[graph], graphs.size(graph));
  const int64_t half = graphs.width / 2;
  std::optional<OwnGradients> own;
  if (loss.differentiate) own.emplace(graphs, graph, loss.gradients);

  double total = 0;
  for (int64_t start = 0; start < sampler.count(); start += kChunk) {
    const int64_t count = std::min(kChunk, sampler.count() - start);
    for (int64_t i = 0; i < count; ++i) {
      const Edge entry = chunk.entries[i] = sampler.entry(start + i);
      chunk.remembered[i] = previous.contains(entry);
      float logit = primitives.score(operands(graphs, entry), half) + graphs.bias[entry.relation];
      if (chunk.remembered[i]) logit += graphs.bonus[entry.relation];
      chunk.slopes[i] = sampler.is_edge(start + i) ? -logit : logit;
    }
    primitives.softplus(chunk.slopes, count, chunk.costs);
    for (int64_t i = 0; i < count; ++i) {
      const float weight = sampler.weight(start + i);
      total += weight * chunk.costs[i];
      if (!own) continue;
      const Edge& entry = chunk.entries[i];
      const float upstream = (sampler.is_edge(start + i) ? -weight : weight) * chunk.slopes[i];
      primitives.score_backward(
          operands(graphs, entry), half, upstream,
          {own->state(entry.subject), own->relation(entry.relation), own->state(entry.object)});
      own->bias(entry.relation) += upstream;
      if (chunk.remembered[i]) own->bonus(entry.relation) += upstream;
    }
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
