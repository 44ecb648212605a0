#include "complex/complex.h"

#include <complex>
#include <numeric>

#include "complex/sampler.h"
#include "kernels/harness.h"
#include "model/tape.h"

namespace ootd {
namespace {

using Doubles = std::vector<double>;
using Number = std::complex<double>;

struct Shape {
  std::vector<int64_t> sizes;
  int64_t relation_count, width;
  unsigned edge_percent;
  bool with_bonus;
  unsigned added_percent = 0;
};

// Random inputs, and room for the results of a loss.
struct Problem : Shape {
  std::mt19937 random{11};
  int64_t count = sizes.size(), rows = std::accumulate(sizes.begin(), sizes.end(), 0);
  Array<int64_t> offsets{running_sizes()};
  Array<float> states{eighths(rows * width, random)},
      relations{eighths(relation_count * width, random)};
  Array<float> bias{eighths(relation_count, random)}, bonus{eighths(relation_count, random)};
  Array<Edge> edges{random_edges(edge_percent)}, previous{random_edges(edge_percent)};
  Array<Edge> added{random_edges(added_percent)};
  Array<float> added_logits{eighths(added.size(), random)};
  Array<float> losses{count}, to_states{rows * width}, to_added{added.size()};
  Array<float> to_parameters{count * relation_count * (width + 2)};

  Graphs graphs{count,
                rows,
                relation_count,
                width,
                states,
                offsets,
                relations,
                bias,
                with_bonus ? bonus.begin() : nullptr,
                {previous, previous.size()},
                {added, added.size()},
                added_logits};
  Loss loss{{edges, edges.size()}, losses, true, {to_states, to_parameters, to_added}};

  explicit Problem(const Shape& shape) : Shape(shape) {}

  std::vector<int64_t> running_sizes() const {
    std::vector<int64_t> result{0};
    for (int64_t size : sizes) result.push_back(result.back() + size);
    return result;
  }

  // Calls visit(graph, entry) in sorted order.
  template <typename Visit>
  void for_each_entry(Visit visit) const {
    for (int64_t graph = 0; graph < count; ++graph) {
      for (int64_t i = offsets[graph]; i < offsets[graph + 1]; ++i) {
        for (int64_t r = 0; r < relation_count; ++r) {
          for (int64_t j = offsets[graph]; j < offsets[graph + 1]; ++j) visit(graph, Edge{i, r, j});
        }
      }
    }
  }

  std::vector<Edge> random_edges(unsigned percent) {
    std::vector<Edge> result;
    for_each_entry([&](int64_t, const Edge& entry) {
      if (random() % 100 < percent) result.push_back(entry);
    });
    return result;
  }

  Number number(const float* table, int64_t row, int64_t e) const {
    return {table[row * width + e], table[row * width + width / 2 + e]};
  }
  bool is_edge(const Edge& entry) const {
    return std::binary_search(edges.begin(), edges.end(), entry);
  }
  bool remembers(const Edge& entry) const {
    return with_bonus && std::binary_search(previous.begin(), previous.end(), entry);
  }
  // -1 if the entry has no added logit.
  int64_t added_index(const Edge& entry) const {
    const auto [first, last] = std::equal_range(added.begin(), added.end(), entry);
    return first == last ? -1 : first - added.begin();
  }

  double logit(const Edge& entry) const {
    const auto [i, r, j] = entry;
    double total = bias[r] + (remembers(entry) ? bonus[r] : 0);
    if (const int64_t k = added_index(entry); k >= 0) total += added_logits[k];
    for (int64_t e = 0; e < width / 2; ++e) {
      total += real(number(relations, r, e) * number(states, i, e) * conj(number(states, j, e)));
    }
    return total;
  }
};

// Results in double precision, an entry at a time.
struct Expected {
  const Problem& p;
  Doubles losses = Doubles(p.count), states = Doubles(p.to_states.size());
  Doubles parameters = Doubles(p.to_parameters.size()), added = Doubles(p.added.size());

  void add_gradient(int64_t graph, const Edge& entry, double upstream) {
    const auto [i, r, j] = entry;
    double* of_relation = parameters.data() + (graph * p.relation_count + r) * (p.width + 2);
    of_relation[p.width] += upstream;
    if (p.remembers(entry)) of_relation[p.width + 1] += upstream;
    if (const int64_t k = p.added_index(entry); k >= 0) added[k] += upstream;
    for (int64_t e = 0; e < p.width / 2; ++e) {
      const auto add = [&](double* target, Number value) {
        target[e] += upstream * value.real();
        target[p.width / 2 + e] += upstream * value.imag();
      };
      const Number w = p.number(p.relations, r, e);
      const Number subject = p.number(p.states, i, e), object = p.number(p.states, j, e);
      add(of_relation, conj(subject) * object);
      add(&states[i * p.width], conj(w) * object);
      add(&states[j * p.width], w * subject);
    }
  }

  void add_cost(int64_t graph, const Edge& entry, double weight) {
    const double logit = p.logit(entry), label = p.is_edge(entry);
    losses[graph] += weight * (exact_softplus(logit) - label * logit);
    add_gradient(graph, entry, weight * (exact_sigmoid(logit) - label));
  }

  void check_gradients() const {
    check_close(p.to_states, states);
    check_close(p.to_parameters, parameters);
    check_close(p.to_added, added);
  }
};

template <typename Device>
void scores_agree(const Device& device, const Shape& shape) {
  Problem p(shape);
  const int64_t side = largest_graph(device, p.graphs);
  CHECK(side == (p.count ? *std::max_element(p.sizes.begin(), p.sizes.end()) : 0));
  Array<float> scores(p.count * p.relation_count * side * side);
  Array<float> upstream(eighths(scores.size(), p.random));
  complex_scores(device, p.graphs, {scores, side});
  complex_scores_backward(device, p.graphs, {upstream, side}, p.loss.gradients);

  Expected expected{p};
  Doubles logits(scores.size());
  p.for_each_entry([&](int64_t graph, const Edge& entry) {
    const int64_t matrix = graph * p.relation_count + entry.relation, first = p.offsets[graph];
    const int64_t at = (matrix * side + entry.subject - first) * side + entry.object - first;
    logits[at] = p.logit(entry);
    expected.add_gradient(graph, entry, upstream[at]);
  });
  check_close(scores, logits);
  expected.check_gradients();
}

// Checks the value without gradients, and then with them. Neither may wait for the GPU.
template <typename Run>
void check_loss(Problem& p, const Expected& expected, Run run) {
  const int waits = emulation::synchronisations;
  run(Loss{p.loss.edges, p.losses, false, {}});
  check_close(p.losses, expected.losses);
  std::fill(p.losses.begin(), p.losses.end(), NAN);
  run(p.loss);
  check_close(p.losses, expected.losses);
  expected.check_gradients();
  CHECK(emulation::synchronisations == waits);
}

template <typename Device>
void the_exact_loss_agrees(const Device& device, const Shape& shape) {
  Problem p(shape);
  Expected expected{p};
  p.for_each_entry([&](int64_t graph, const Edge& entry) { expected.add_cost(graph, entry, 1); });
  check_loss(p, expected, [&](const Loss& loss) { complex_exact_loss(device, p.graphs, loss); });
}

template <typename Device>
void the_resampled_loss_agrees(const Device& device, const Shape& shape) {
  Problem p(shape);
  const Resampling resampling{5, 1.5, true};
  Expected expected{p};
  for (int64_t graph = 0; graph < p.count; ++graph) {
    const Sampler sampler(p.graphs, graph, p.loss.edges, resampling);
    for (int64_t i = 0; i < sampler.count(); ++i) {
      CHECK(p.is_edge(sampler.entry(i)) == sampler.is_edge(i));
      expected.add_cost(graph, sampler.entry(i), sampler.weight(i));
    }
  }
  check_loss(p, expected,
             [&](const Loss& loss) { complex_resampled_loss(device, p.graphs, loss, resampling); });
}

template <typename Device>
void weighing_agrees(const Device& device, const Shape& shape) {
  Problem p(shape);
  const int64_t width = p.graphs.width, size = p.relation_count * p.graphs.parameter_width();
  const Array<float> upstream(eighths(p.count, p.random)), weighed(p.rows * width), sums(size);
  const Array<float> parameters(eighths(p.count * size, p.random));
  complex_weigh(device, {p.count, p.rows, width, size, p.offsets, upstream, p.graphs.states,
                         parameters, weighed, sums, p.graphs.added, p.added_logits, p.to_added});
  Doubles by_row, by_parameter(size), by_added;
  for (int64_t graph = 0; graph < p.count; ++graph) {
    for (int64_t at = p.offsets[graph] * width; at < p.offsets[graph + 1] * width; ++at) {
      by_row.push_back(upstream[graph] * p.graphs.states[at]);
    }
    for (int64_t i = 0; i < size; ++i)
      by_parameter[i] += upstream[graph] * parameters[graph * size + i];
  }
  p.for_each_entry([&](int64_t graph, const Edge& entry) {
    const int64_t k = p.added_index(entry);
    if (k >= 0) by_added.push_back(upstream[graph] * p.added_logits[k]);
  });
  check_close(p.to_added, by_added);
  check_close(weighed, by_row);
  check_close(sums, by_parameter);
}

template <typename Device>
std::vector<Edge> decode(const Device& device, const Graphs& graphs, float threshold) {
  std::unique_ptr<Array<Edge>> found;
  complex_decode(device, graphs, threshold, [&](int64_t count) -> Edge* {
    return *(found = std::make_unique<Array<Edge>>(count));
  });
  return {found->begin(), found->end()};
}

template <typename Device>
void decoding_agrees(const Device& device, const Shape& shape) {
  const Problem p(shape);
  const std::vector<Edge> found = decode(device, p.graphs, 0.5f);
  size_t next = 0;
  p.for_each_entry([&](int64_t, const Edge& entry) {
    if (p.logit(entry) <= 0.5) return;
    CHECK(next < found.size() && !(found[next] < entry) && !(entry < found[next]));
    ++next;
  });
  CHECK(next == found.size());
}

void the_tape_decodes_with_added_logits(const Cpu& cpu) {
  Problem p({{3, 4}, 2, 4, 20, false, 50});
  model::Tape tape(cpu, std::make_shared<model::Weights>(), false);
  const model::Index offsets = p.running_sizes();
  const model::Triples previous, added(p.added.begin(), p.added.end());
  const auto decoded = [&](const model::Added& given) {
    const model::Decoder decoder{tape.constant(p.states, p.rows, p.width),
                                 offsets,
                                 tape.constant(p.relations, p.relation_count, p.width),
                                 tape.constant(p.bias, 1, p.relation_count),
                                 tape.constant(p.bonus, 1, p.relation_count),
                                 previous,
                                 given};
    return tape.decode(decoder);
  };
  const model::Value logits = tape.constant(p.added_logits, p.added.size(), 1);
  const model::Triples found = decoded({added, logits});
  CHECK(found == decode(cpu, p.graphs, 0.0f));
  CHECK(found != decoded({}));
  CHECK(throws([&] { decoded({added, nullptr}); }));
  CHECK(throws([&] { decoded({{}, logits}); }));
}

template <typename Device>
void bad_indices_throw_or_give_nan(const Device& device) {
  // `which` is the edge list to spoil.
  void (*const faults[])(Problem&, Array<Edge>& which) = {
      [](Problem& p, Array<Edge>&) { p.offsets[0] = INT64_MIN; },
      [](Problem& p, Array<Edge>&) { p.offsets[1] = INT64_MAX; },
      [](Problem& p, Array<Edge>&) { p.offsets[2] += 1; },
      [](Problem&, Array<Edge>& which) { which[0].subject = -1; },
      [](Problem&, Array<Edge>& which) { which[0].object = 1 << 30; },
      [](Problem&, Array<Edge>& which) { which.end()[-1].relation = 2; },
      [](Problem& p, Array<Edge>& which) { which.end()[-1] = {p.rows - 1, 1, 0}; },
      [](Problem&, Array<Edge>& which) { which[1] = which[0]; }};
  const Shape shape{{3, 4}, 2, 4, 20, true, 50};
  for (const auto spoil : faults) {
    for (const auto list : {&Problem::edges, &Problem::added}) {
      for (bool resampled : {false, true}) {
        Problem p(shape);
        spoil(p, p.*list);
        for (auto* result : {&p.losses, &p.to_states, &p.to_added}) {
          std::fill(result->begin(), result->end(), 0);
        }
        const bool threw = throws([&] {
          resampled ? complex_resampled_loss(device, p.graphs, p.loss, {1, 1.0, false})
                    : complex_exact_loss(device, p.graphs, p.loss);
        });
        CHECK(threw == !kIsGpu<Device>);
        CHECK(threw || (all_nan(p.losses, p.count) && all_nan(p.to_states, p.to_states.size())));
        CHECK(threw || all_nan(p.to_added, p.to_added.size()));
      }
    }
    for (const auto list : {&Problem::previous, &Problem::added}) {
      Problem p(shape);
      spoil(p, p.*list);
      CHECK(throws([&] { largest_graph(device, p.graphs); }));
      CHECK(throws([&] { decode(device, p.graphs, 0); }));
    }
  }
}

}  // namespace
}  // namespace ootd

int main(int count, char** arguments) {
  using namespace ootd;
  CHECK(count == 2);
  const Shape shapes[] = {{{}, 2, 4, 10, true},       {{2, 3}, 0, 4, 10, true},
                          {{2, 3}, 2, 0, 30, true},   {{0, 1, 0, 2}, 1, 2, 100, true},
                          {{32, 5}, 3, 32, 0, true},  {{7, 45}, 2, 70, 2, true},
                          {{70}, 1, 6, 5, true},      {{30, 9}, 2, 48, 20, true},
                          {{3, 17}, 9, 64, 3, false}, {{60, 90, 50, 64}, 1, 2, 1, true}};
  const Shape with_added[] = {{{0, 5, 0, 1}, 2, 4, 30, true, 100},
                              {{3, 37}, 2, 6, 12, true, 50},
                              {{66, 2}, 1, 2, 2, false, 2}};
  on_each_device(arguments[1], [&](const auto& device) {
    const auto everything_agrees = [&](const Shape& shape) {
      scores_agree(device, shape);
      the_exact_loss_agrees(device, shape);
      the_resampled_loss_agrees(device, shape);
      weighing_agrees(device, shape);
      decoding_agrees(device, shape);
    };
    for (const Shape& shape : shapes) everything_agrees(shape);
    for (const Shape& shape : with_added) everything_agrees(shape);
    bad_indices_throw_or_give_nan(device);
    if constexpr (!kIsGpu<std::decay_t<decltype(device)>>)
      the_tape_decodes_with_added_logits(device);
  });
}
