// The operators that visit every entry. With query(i, r) = w_r * z_i, a graph's logits are the real
// matrix product queries @ states^T. They are made a cache-sized block at a time, used and dropped.
#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "complex/complex.h"
#include "complex/cpu_gradients.h"
#include "complex/faults.h"
#include "cpu/parallel.h"
#include "cpu/primitives.h"

namespace ootd {
namespace {

constexpr int64_t kBlockFloats = 6144;

struct Workspace {
  Buffer transposed, initial, queries, entries, column_sums;
  std::vector<int64_t, CacheAligned<int64_t>> places;
};

// A cursor over one graph. Each block is the entries of a few subjects, as a matrix with a row for
// each (subject, relation) and a column for each object, which is the order of an edge list.
class Blocks {
 public:
  Blocks(const Cpu& cpu, const Graphs& graphs, int64_t graph, Workspace& workspace)
      : primitives_(cpu.primitives),
        graphs_(graphs),
        places_(workspace.places),
        first_(graphs.offsets[graph]),
        size_(graphs.size(graph)),
        relations_(graphs.relation_count),
        width_(graphs.width),
        stride_(divide_up(size_, primitives_.lanes) * primitives_.lanes),
        subject_(first_) {
    const int64_t per_subject = std::max<int64_t>(relations_ * std::max(stride_, width_), 1);
    step_ = std::min(size_, std::max<int64_t>(kBlockFloats / per_subject, 2));
    queries_ = workspace.queries.reserve(step_ * relations_ * width_);
    entries_ = workspace.entries.reserve(step_ * relations_ * stride_);
    column_sums_ = workspace.column_sums.reserve(relations_ * stride_);
    std::fill_n(column_sums_, relations_ * stride_, 0.0f);

    transposed_ = workspace.transposed.reserve(width_ * stride_);
    std::fill_n(transposed_, width_ * stride_, 0.0f);
    primitives_.transpose({state(first_), width_}, size_, width_, {transposed_, stride_});
    // The padding's logit is minus infinity, which has no loss and passes no threshold.
    initial_ = workspace.initial.reserve(step_ * relations_ * stride_);
    for (int64_t row = 0; row < step_ * relations_; ++row) {
      float* padding = std::fill_n(initial_ + row * stride_, size_, graphs.bias[row % relations_]);
      std::fill_n(padding, stride_ - size_, -std::numeric_limits<float>::infinity());
    }
  }

  // Moves to the next block, if there is one.
  bool next() {
    subject_ += subjects_;
    subjects_ = std::min(step_, first_ + size_ - subject_);
    for (int64_t i = 0; i < subjects_; ++i) {
      primitives_.rotate(state(subject_ + i), graphs_.relations, relations_, width_ / 2,
                         queries_ + i * relations_ * width_);
    }
    return subjects_ > 0;
  }

  Edges within(const Edges& edges) const { return edges.leaving(subject_, subjects_); }

  float& entry(const Edge& edge) {
    const int64_t row = (edge.subject - subject_) * relations_ + edge.relation;
    return entries_[row * stride_ + edge.object - first_];
  }

  // Calls visit(subject, relation, entries of all objects).
  template <typename Visit>
  void for_each_row(Visit visit) {
    float* row = entries_;
    for (int64_t subject = subject_; subject < subject_ + subjects_; ++subject) {
      for (int64_t r = 0; r < relations_; ++r, row += stride_) visit(subject, r, row);
    }
  }

  void compute_logits() {
    primitives_.multiply({rows(),
                          stride_,
                          width_,
                          {queries_, width_, 1},
                          {transposed_, stride_},
                          {entries_, stride_},
                          {initial_, stride_}});
    for (const Edge& edge : within(graphs_.remembered())) {
      entry(edge) += graphs_.bonus[edge.relation];
    }
    for (const Edge& edge : within(graphs_.added)) {
      entry(edge) += graphs_.added_logits[graphs_.added.index_of(&edge)];
    }
  }

  void add_above(float threshold, std::vector<Edge>& found) {
    places_.resize(step_ * relations_ * stride_);
    const int64_t count =
        primitives_.find_above(entries_, rows() * stride_, threshold, places_.data());
    std::sort(places_.begin(), places_.begin() + count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = places_[i] / stride_;
      found.push_back(
          {subject_ + row / relations_, row % relations_, first_ + places_[i] % stride_});
    }
  }

  // Turns the logits into the derivatives of their cross-entropy, and returns its sum.
  float cross_entropy(const Edges& all_edges) {
    // An edge costs softplus(-logit). Writing that as softplus(logit) - logit would cancel.
    const Edges edges = within(all_edges);
    for (const Edge& edge : edges) entry(edge) = -entry(edge);
    const float total = primitives_.softplus(entries_, rows() * stride_);
    for (const Edge& edge : edges) entry(edge) = -entry(edge);
    return total;
  }

  // Takes the entries to be the gradients of the logits.
  void backpropagate(const OwnGradients& gradients) {
    for (const Edge& edge : within(graphs_.remembered())) {
      gradients.bonus(edge.relation) += entry(edge);
    }
    for (const Edge& edge : within(graphs_.added)) gradients.added_logit(&edge) = entry(edge);
    const float one = 1.0f;
    const int64_t per_subject = relations_ * stride_;
    primitives_.multiply({1,
                          per_subject,
                          subjects_,
                          {&one, 0, 0},
                          {entries_, per_subject},
                          {column_sums_, 0},
                          {column_sums_, 0}});

    float* objects = gradients.state(first_);
    primitives_.multiply({size_,
                          width_,
                          rows(),
                          {entries_, 1, stride_},
                          {queries_, width_},
                          {objects, width_},
                          {objects, width_}});
    // The queries are no longer needed, so their gradients take their place.
    primitives_.multiply({rows(),
                          width_,
                          size_,
                          {entries_, stride_, 1},
                          {state(first_), width_},
                          {queries_, width_}});
    for (int64_t i = 0; i < subjects_; ++i) {
      primitives_.rotate_backward(state(subject_ + i), graphs_.relations, relations_, width_ / 2,
                                  queries_ + i * relations_ * width_, gradients.state(subject_ + i),
                                  {gradients.relation(0), graphs_.parameter_width()});
    }
    if (subject_ + subjects_ < first_ + size_) return;
    for (int64_t r = 0; r < relations_; ++r) {
      const float* sums = column_sums_ + r * stride_;
      gradients.bias(r) = std::accumulate(sums, sums + size_, 0.0);
    }
  }

 private:
  const float* state(int64_t row) const { return graphs_.states + row * width_; }
  int64_t rows() const { return subjects_ * relations_; }

  const Primitives& primitives_;
  const Graphs& graphs_;
  decltype(Workspace::places)& places_;
  const int64_t first_, size_, relations_, width_;
  const int64_t stride_;  // the objects, rounded up to whole vectors
  int64_t step_;          // subjects in a full block
  int64_t subject_, subjects_ = 0;
  float* transposed_;   // [width, stride]
  float* initial_;      // [step * relations, stride]
  float* queries_;      // [step * relations, width]
  float* entries_;      // [step * relations, stride]
  float* column_sums_;  // [relations, stride], the gradients summed over subjects
};

// Calls visit(graph, blocks). A graph stays on one thread, so its result never depends on another.
template <typename Visit>
void for_each_graph(const Cpu& cpu, const Graphs& graphs, Visit visit) {
  double pairs = 0;
  for (int64_t i = 0; i < graphs.count; ++i) pairs += 1.0 * graphs.size(i) * graphs.size(i);
  const double operations = pairs * graphs.relation_count * graphs.width;
  run_tasks<Workspace>(cpu, graphs.count, operations, [&](int64_t graph, Workspace& workspace) {
    Blocks blocks(cpu, graphs, graph, workspace);
    visit(graph, blocks);
  });
}

template <typename T>
T* dense_row(Dense<T> dense, const Graphs& graphs, int64_t graph, int64_t subject,
             int64_t relation) {
  const int64_t matrix = graph * graphs.relation_count + relation;
  return dense.data + (matrix * dense.side + subject - graphs.offsets[graph]) * dense.side;
}

}  // namespace

int64_t largest_graph(const Cpu&, const Graphs& graphs) {
  check_indices(graphs);
  int64_t largest = 0;
  for (int64_t i = 0; i < graphs.count; ++i) largest = std::max(largest, graphs.size(i));
  return largest;
}

void complex_scores(const Cpu& cpu, const Graphs& graphs, Dense<float> scores) {
  check_indices(graphs, {}, scores.side);
  const int64_t per_graph = graphs.relation_count * scores.side * scores.side;
  for_each_graph(cpu, graphs, [&](int64_t graph, Blocks& blocks) {
    if (graphs.size(graph) < scores.side) {
      std::fill_n(scores.data + graph * per_graph, per_graph, 0.0f);
    }
    while (blocks.next()) {
      blocks.compute_logits();
      blocks.for_each_row([&](int64_t subject, int64_t relation, const float* row) {
        std::copy_n(row, graphs.size(graph), dense_row(scores, graphs, graph, subject, relation));
      });
    }
  });
}

void complex_scores_backward(const Cpu& cpu, const Graphs& graphs, Dense<const float> upstream,
                             const GraphGradients& gradients) {
  check_indices(graphs, {}, upstream.side);
  for_each_graph(cpu, graphs, [&](int64_t graph, Blocks& blocks) {
    const OwnGradients of_graph(graphs, graph, gradients);
    while (blocks.next()) {
      blocks.for_each_row([&](int64_t subject, int64_t relation, float* row) {
        std::copy_n(dense_row(upstream, graphs, graph, subject, relation), graphs.size(graph), row);
      });
      blocks.backpropagate(of_graph);
    }
  });
}

void complex_exact_loss(const Cpu& cpu, const Graphs& graphs, const Loss& loss) {
  check_indices(graphs, loss.edges);
  for_each_graph(cpu, graphs, [&](int64_t graph, Blocks& blocks) {
    std::optional<OwnGradients> of_graph;
    if (loss.differentiate) of_graph.emplace(graphs, graph, loss.gradients);
    double total = 0;
    while (blocks.next()) {
      blocks.compute_logits();
      total += blocks.cross_entropy(loss.edges);
      if (of_graph) blocks.backpropagate(*of_graph);
    }
    loss.values[graph] = total;
  });
}

void complex_weigh(const Cpu& cpu, const Weighing& weighing) {
  check_indices({weighing.count, weighing.rows, 0, weighing.width, nullptr, weighing.offsets});
  int64_t next_added = 0;
  for (int64_t graph = 0; graph < weighing.count; ++graph) {
    const int64_t first = weighing.offsets[graph] * weighing.width,
                  end = weighing.offsets[graph + 1] * weighing.width;
    cpu.primitives.copy_rows({1, end - first, nullptr, nullptr, weighing.upstream[graph]},
                             weighing.states + first, weighing.state_gradients + first);
    const int64_t added_end = weighing.added.count_before({weighing.offsets[graph + 1], 0, 0});
    for (; next_added < added_end; ++next_added) {
      weighing.added_gradients[next_added] =
          weighing.added_logits[next_added] * weighing.upstream[graph];
    }
  }
  const int64_t size = weighing.parameter_count;
  cpu.primitives.multiply({1,
                           size,
                           weighing.count,
                           {weighing.upstream, 0, 1},
                           {weighing.parameters, size},
                           {weighing.parameter_sums}});
}

void complex_decode(const Cpu& cpu, const Graphs& graphs, float threshold,
                    const AllocateEdges& allocate) {
  check_indices(graphs);
  std::vector<std::vector<Edge>> found(graphs.count);
  for_each_graph(cpu, graphs, [&](int64_t graph, Blocks& blocks) {
    while (blocks.next()) {
      blocks.compute_logits();
      blocks.add_above(threshold, found[graph]);
    }
  });
  int64_t count = 0;
  for (const auto& edges : found) count += edges.size();
  Edge* result = allocate(count);
  for (const auto& edges : found) result = std::copy(edges.begin(), edges.end(), result);
}

}  // namespace ootd
