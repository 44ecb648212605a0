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

constexpr int64_t kChunk = 128;

// Entries wait here so that their searches overlap, and their softplus fills a vector.
struct Chunk {
  Edge entries[kChunk];
  int64_t places[kChunk];
  bool remembered[kChunk];
  float slopes[kChunk];
  float costs[kChunk];
  std::vector<int64_t> non_edges_before, previous;  // for each edge, and the previous ones' places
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

// Fills the chunk with `count` entries from `start`, as Sampler::entry gives them.
void draw(const Sampler& sampler, int64_t start, int64_t count, Chunk& chunk) {
  const int64_t edges = std::clamp<int64_t>(sampler.edges().count - start, 0, count);
  int64_t found[kChunk];
  for (int64_t i = 0; i < edges; ++i) {
    chunk.places[i] = sampler.place(chunk.entries[i] = sampler.edges().data[start + i]);
  }
  for (int64_t i = edges; i < count; ++i) chunk.places[i] = sampler.rank(start + i);
  count_up_to(chunk.non_edges_before, chunk.places + edges, count - edges, found + edges);
  for (int64_t i = edges; i < count; ++i) {
    chunk.entries[i] = sampler.entry_at(chunk.places[i] += found[i]);
  }
  count_up_to(chunk.previous, chunk.places, count, found);
  for (int64_t i = 0; i < count; ++i) {
    chunk.remembered[i] = found[i] > 0 && chunk.previous[found[i] - 1] == chunk.places[i];
  }
}

Triple<const float> operands(const Graphs& graphs, const Edge& entry) {
  return {graphs.states + entry.subject * graphs.width,
          graphs.relations + entry.relation * graphs.width,
          graphs.states + entry.object * graphs.width};
}

float graph_loss(const Primitives& primitives, const Graphs& graphs, int64_t graph,
                 const Loss& loss, const Resampling& resampling, Chunk& chunk) {
  const Sampler sampler(graphs, graph, loss.edges, resampling);
  chunk.non_edges_before.clear();
  for (int64_t edge = 0; edge < sampler.edges().count; ++edge) {
    chunk.non_edges_before.push_back(sampler.non_edges_before(edge));
  }
  chunk.previous.clear();
  for (const Edge& edge : graphs.remembered().leaving(graphs.offsets[graph], graphs.size(graph))) {
    chunk.previous.push_back(sampler.place(edge));
  }
  const int64_t half = graphs.width / 2;
  std::optional<OwnGradients> own;
  if (loss.differentiate) own.emplace(graphs, graph, loss.gradients);

  double total = 0;
  for (int64_t start = 0; start < sampler.count(); start += kChunk) {
    const int64_t count = std::min(kChunk, sampler.count() - start);
    draw(sampler, start, count, chunk);
    for (int64_t i = 0; i < count; ++i) {
      const Edge& entry = chunk.entries[i];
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
