#include "model/play.h"

#include <algorithm>

#include "cpu/parallel.h"
#include "model/heads.h"

namespace ootd::model {
namespace {

constexpr int64_t kChunkRows = 640;

// Some adjacent samples of a batch, as a batch of their own.
struct Chunk {
  Chunk(const Graphs& all, int64_t first, int64_t last)
      : begin(all.rows.offsets[first]), end(all.rows.offsets[last]) {
    for (int64_t sample = first; sample < last; ++sample)
      graphs.rows.append(all.rows.length(sample));
    graphs.slots = of(all.slots);
    graphs.edges = of(all.edges);
  }

  Index of(const Index& by_row) const { return {by_row.begin() + begin, by_row.begin() + end}; }
  Triples of(const Triples& all) const {
    const auto from = [&](int64_t row) {
      return std::partition_point(all.begin(), all.end(), [&](auto& t) { return t.subject < row; });
    };
    return moved({from(begin), std::max(from(begin), from(end))}, -begin);
  }
  Value of(const Tape& tape, const Value& by_row) const {
    return by_row ? tape.constant(by_row->row(begin), end - begin, by_row->width) : nullptr;
  }

  const int64_t begin, end;  // rows
  Graphs graphs;
};

// The result of work(tape, chunk) for each chunk.
template <typename Result, typename Work>
std::vector<Result> in_chunks(Tape& tape, const Graphs& graphs, Work work) {
  const int64_t samples = graphs.rows.samples(), threads = tape.cpu().threads;
  const int64_t rounds = divide_up(graphs.size(), kChunkRows * threads);
  const int64_t count = std::max<int64_t>(std::min(samples, rounds * threads), 1);
  std::vector<Result> results(count);
  std::vector<double> multiplications(count);
  run_tasks<NoWorkspace>(tape.cpu(), count, 5e4 * graphs.size(), [&](int64_t i, auto&) {
    Tape branch = tape.branch(count == 1 ? threads : 1);
    Chunk chunk(graphs, samples * i / count, samples * (i + 1) / count);
    results[i] = work(branch, chunk);
    multiplications[i] = branch.multiplications;
  });
  for (double of_chunk : multiplications) tape.multiplications += of_chunk;
  return results;
}

template <typename Result>
Value stacked(const std::vector<Result>& results, Value Result::* field) {
  const Value& first = results[0].*field;
  if (results.size() == 1) return first;
  int64_t rows = 0;
  for (const Result& result : results) rows += (result.*field)->rows;
  const Value all = Tape::fresh(rows, first->width);
  float* next = all->data;
  for (const Result& result : results)
    next = std::copy_n((result.*field)->data, (result.*field)->size(), next);
  return all;
}

template <typename Result>
Triples stacked(const std::vector<Result>& results, Triples Result::* field) {
  Triples all;
  for (const Result& result : results)
    all.insert(all.end(), (result.*field).begin(), (result.*field).end());
  return all;
}

}  // namespace

Step imagine(Tape& tape, const Grammar& grammar, const Before& before, const Value& noise,
             float min_scale) {
  require(!noise || noise->rows == before.graphs.size(), "the noise");
  const auto steps = in_chunks<Step>(tape, before.graphs, [&](Tape& branch, Chunk& chunk) {
    const Before part{std::move(chunk.graphs), chunk.of(before.actions), chunk.of(before.known)};
    Dynamics dynamics(branch, grammar, part, min_scale);
    const Value states = dynamics.prior(chunk.of(branch, noise)).sample;
    return Step{states, moved(dynamics.decode(states), chunk.begin)};
  });
  return {stacked(steps, &Step::states), stacked(steps, &Step::edges)};
}

Step observe(Tape& tape, const Grammar& grammar, const Before& before, const Texts& texts,
             const Value& noise, float min_scale) {
  Dynamics dynamics(tape, grammar, before, min_scale);
  const Value states = dynamics.posterior(texts, noise).sample;
  return {states, dynamics.decode(states)};
}

Forecast forecast(Tape& tape, std::shared_ptr<const Grammar> grammar, const Graphs& graphs,
                  const Value& states, const std::optional<Triples>& given, float least,
                  float lead) {
  require(states && states->rows == graphs.size(), "the states");
  const auto parts = in_chunks<Forecast>(tape, graphs, [&](Tape& branch, Chunk& chunk) {
    const Reading reading(branch, grammar, std::move(chunk.graphs), chunk.of(branch, states));
    const Decoder decoder = reading.command_decoder(branch);
    const Triples commands = given ? chunk.of(*given) : reading.commands(branch, decoder, least);
    const auto [values, logits] = reading.predict(branch, commands);
    return Forecast{moved(commands, chunk.begin), Reading::activate(branch, logits), values,
                    reading.chances(branch, decoder, commands, lead)};
  });
  return {stacked(parts, &Forecast::commands), stacked(parts, &Forecast::outcomes),
          stacked(parts, &Forecast::values), stacked(parts, &Forecast::chances)};
}

}  // namespace ootd::model
