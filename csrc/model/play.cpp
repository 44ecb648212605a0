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
    graphs.notes = of(all.notes);
  }

  Index of(const Index& by_row) const { return {by_row.begin() + begin, by_row.begin() + end}; }
  Triples of(const Triples& all) const { return rows_of(all, begin, end); }
  Commands of(const Commands& all) const { return rows_of(all, begin, end); }
  Value of(const Tape& tape, const Value& by_row) const {
    return by_row ? tape.constant(by_row->row(begin), end - begin, by_row->width) : nullptr;
  }

  const int64_t begin, end;  // rows
  Graphs graphs;
};

// The result of work(tape, chunk) for each chunk. With `singly`, each has one sample.
template <typename Result, typename Work>
std::vector<Result> in_chunks(Tape& tape, const Graphs& graphs, bool singly, Work work) {
  const int64_t samples = graphs.rows.samples(), threads = tape.cpu().threads;
  const int64_t rounds = divide_up(graphs.size(), kChunkRows * threads);
  const int64_t count =
      std::max<int64_t>(singly ? samples : std::min(samples, rounds * threads), 1);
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

Commands stacked(const std::vector<Forecast>& parts) {
  Commands all{parts[0].commands.width};
  for (const Forecast& part : parts)
    all.codes.insert(all.codes.end(), part.commands.codes.begin(), part.commands.codes.end());
  return all;
}

}  // namespace

Step imagine(Tape& tape, const Grammar& grammar, const Before& before, const Value& noise,
             float min_scale) {
  require(!noise || noise->rows == before.graphs.size(), "the noise");
  const bool singly = before.graphs.rows.longest() > grammar.all_pairs;
  const auto steps = in_chunks<Step>(tape, before.graphs, singly, [&](Tape& branch, Chunk& chunk) {
    const Before part{std::move(chunk.graphs), chunk.of(before.actions), chunk.of(before.known)};
    Dynamics dynamics(branch, grammar, part, min_scale);
    const States states = dynamics.prior(chunk.of(branch, noise));
    return Step{states.gaussian.sample, moved(dynamics.believe(states, true), chunk.begin)};
  });
  return {stacked(steps, &Step::states), stacked(steps, &Step::edges)};
}

Step observe(Tape& tape, const Grammar& grammar, const Before& before, const Texts& texts,
             const Value& noise, float min_scale) {
  Dynamics dynamics(tape, grammar, before, min_scale);
  const States states = dynamics.posterior(texts, noise);
  return {states.gaussian.sample, dynamics.believe(states, false)};
}

Forecast forecast(Tape& tape, std::shared_ptr<const Grammar> grammar, const Graphs& graphs,
                  const std::optional<Commands>& given, float least, float lead) {
  const auto parts = in_chunks<Forecast>(tape, graphs, false, [&](Tape& branch, Chunk& chunk) {
    const Reading reading(branch, grammar, std::move(chunk.graphs));
    const auto [commands, logits] = given ? reading.commands().rate(branch, chunk.of(*given))
                                          : reading.commands().expected(branch, least);
    const auto [values, outcomes] = reading.predict(branch, commands);
    const Value chances = Tape::fresh(commands.size(), 1);
    for (int64_t i = 0; i < commands.size(); ++i) {
      chances->data[i] = commands.form(i) < grammar->trained ? sigmoid(logits[i] + lead) : 0;
    }
    return Forecast{moved(commands, chunk.begin), Reading::activate(branch, outcomes), values,
                    chances};
  });
  return {stacked(parts), stacked(parts, &Forecast::outcomes), stacked(parts, &Forecast::values),
          stacked(parts, &Forecast::chances)};
}

std::vector<Scores> separate(const Forecast& forecast, const Ragged& rows) {
  std::vector<Scores> each;
  for (int64_t belief = 0, first = 0; belief < rows.samples(); ++belief) {
    Commands commands = rows_of(forecast.commands, rows.offsets[belief], rows.offsets[belief + 1]);
    const int64_t last = first + commands.size();
    const auto* outcomes = reinterpret_cast<const Outcome*>(forecast.outcomes->data);
    const float *values = forecast.values->data, *chances = forecast.chances->data;
    each.push_back({std::move(commands),
                    {outcomes + first, outcomes + last},
                    {values + first, values + last},
                    std::vector(chances + first, chances + last)});
    first = last;
  }
  return each;
}

}  // namespace ootd::model
