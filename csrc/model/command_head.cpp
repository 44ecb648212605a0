#include "model/command_head.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "model/encoders.h"

namespace ootd::model {
namespace {

constexpr float kLead = 3, kStart = -4, kHard = -4;
constexpr int64_t kMaxFalse = 4, kMaxBeginnings = 256;

// target += scale * source
void add_scaled(const float* source, float scale, int64_t count, float* target) {
  for (int64_t e = 0; e < count; ++e) target[e] += scale * source[e];
}

// The logit of every object of a stem's belief in its open place: the object's product with the
// stem's query, a product for each link that joins it to an earlier object, and the query's bias.
struct ObjectLogits {
  std::shared_ptr<const Choices> choices;
  Commands stems;
  int64_t place;
  Index starts;
  Value queries;  // [stems, width + 1], with the bias last
  Value logits;

  // Calls work(stem, stems, player, objects) for each run of stems that share a belief.
  template <typename Work>
  void by_belief(Work work) const {
    const Graphs& graphs = choices->graphs;
    for (int64_t first = 0, last = 0; first < stems.size(); first = last) {
      const int64_t player = graphs.player_of(stems.object(first, 0));
      while (last < stems.size() && graphs.player_of(stems.object(last, 0)) == player) ++last;
      work(first, last - first, player, starts[first + 1] - starts[first]);
    }
  }

  // Calls work(stem, row of `as_earlier`, links, shift) for each earlier object of each stem. A row
  // plus `shift` is its place among the logits.
  template <typename Work>
  void by_earlier_object(Work work) const {
    for (int64_t stem = 0; stem < stems.size(); ++stem) {
      const int64_t shift = starts[stem] - choices->graphs.player_of(stems.object(stem, 0));
      for (int64_t earlier = 0; earlier < place; ++earlier) {
        work(stem, stems.form(stem) * choices->grammar->most_places + earlier,
             choices->joints.at(stems.object(stem, earlier)), shift);
      }
    }
  }

  void forward(Tape& tape) const {
    const Primitives& primitives = tape.cpu().primitives;
    const Matrix &by_column = *choices->by_column, &table = *choices->joints.table;
    const int64_t width = table.width;
    by_belief([&](int64_t stem, int64_t count, int64_t player, int64_t objects) {
      float* target = logits->data + starts[stem];
      for (int64_t i = 0; i < count; ++i) {
        std::fill_n(target + i * objects, objects, queries->row(stem + i)[width] + kStart);
      }
      primitives.multiply({count,
                           objects,
                           width,
                           {queries->row(stem), width + 1, 1},
                           {by_column.data + player, by_column.width},
                           {target, objects},
                           {target, objects}});
    });
    tape.multiplications += 1.0 * logits->size() * width;
    const Floats looking = uninitialised(width);
    by_earlier_object([&](int64_t stem, int64_t earlier, Joints::Links links, int64_t shift) {
      const float* weights = choices->as_earlier->row(earlier);
      primitives.add_products(nullptr, queries->row(stem), weights, width, looking.get());
      for (const auto& [other, entry] : links) {
        logits->data[other + shift] += primitives.dot(looking.get(), table.row(entry), width);
      }
    });
  }

  void backward(Tape& tape) const {
    const float* upstream = logits->gradient.get();
    if (!upstream) return;
    const Primitives& primitives = tape.cpu().primitives;
    const Value &table = choices->joints.table, &as_earlier = choices->as_earlier;
    const int64_t width = table->width, stride = width + 1;
    float *to_queries = tape.gradient(queries), *to_objects = tape.gradient(choices->objects);
    by_belief([&](int64_t stem, int64_t count, int64_t player, int64_t objects) {
      const float* slopes = upstream + starts[stem];
      float *left = to_queries + stem * stride, *right = to_objects + player * width;
      primitives.multiply({count,
                           width,
                           objects,
                           {slopes, objects, 1},
                           {choices->objects->row(player), width},
                           {left, stride},
                           {left, stride}});
      primitives.multiply({objects,
                           width,
                           count,
                           {slopes, 1, objects},
                           {queries->row(stem), stride},
                           {right, width},
                           {right, width}});
      for (int64_t i = 0; i < count; ++i, slopes += objects) {
        left[i * stride + width] += std::accumulate(slopes, slopes + objects, 0.0f);
      }
    });
    float *to_table = tape.gradient(table), *to_earlier = tape.gradient(as_earlier);
    const Floats looking = uninitialised(width), to_looking = uninitialised(width);
    by_earlier_object([&](int64_t stem, int64_t earlier, Joints::Links links, int64_t shift) {
      const float *query = queries->row(stem), *weights = as_earlier->row(earlier);
      primitives.add_products(nullptr, query, weights, width, looking.get());
      std::fill_n(to_looking.get(), width, 0.0f);
      for (const auto& [other, entry] : links) {
        const float slope = upstream[other + shift];
        if (slope == 0) continue;
        add_scaled(table->row(entry), slope, width, to_looking.get());
        add_scaled(looking.get(), slope, width, to_table + entry * width);
      }
      float *to_query = to_queries + stem * stride, *to_weights = to_earlier + earlier * width;
      primitives.add_products(to_query, to_looking.get(), weights, width, to_query);
      primitives.add_products(to_weights, to_looking.get(), query, width, to_weights);
    });
  }
};

Rated sorted(const Rated& found) {
  const Commands& commands = found.commands;
  Index order = count_up(commands.size());
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return std::lexicographical_compare(commands.code(a), commands.code(a + 1), commands.code(b),
                                        commands.code(b + 1));
  });
  Rated result{{commands.width}};
  for (int64_t command : order) {
    result.commands.append(commands.code(command));
    result.logits.push_back(found.logits[command]);
  }
  return result;
}

}  // namespace

void Choices::check(const Commands& commands) const {
  require(commands.width == 1 + grammar->most_places, "the commands");
  for (int64_t i = 0; i < commands.size(); ++i) {
    const int64_t belief = graphs.rows.owner.at(commands.object(i, 0));
    const int64_t arity = grammar->arity.at(commands.form(i));
    for (int64_t place = 1; place < arity; ++place) {
      if (graphs.rows.owner.at(commands.object(i, place)) != belief) {
        throw std::out_of_range("a command names an object of another belief");
      }
    }
  }
}

CommandHead::CommandHead(Tape& tape, const std::shared_ptr<Choices>& choices, const Value& objects)
    : choices_(choices), grammar_(*choices->grammar), rows_(choices->graphs.rows) {
  choices->situations = tape.linear(
      "commands.situation",
      {tape.take(objects, from(rows_.starts())), tape.max(objects, rows_.owner, rows_.samples())});
  choices->gates = tape.linear("commands.gate", {choices->forms});
  choices->as_earlier = tape.linear("commands.earlier", {choices->places});
  choices->objects = two_layers(tape, "commands.objects", {objects});
  const int64_t rows = objects->rows, width = objects->width;
  choices->by_column = Tape::fresh(width, rows);
  tape.cpu().primitives.transpose({choices->objects->data, width}, rows, width,
                                  {choices->by_column->data, rows});
}

Rated CommandHead::rate(Tape& tape, Commands commands) const {
  choices_->check(commands);
  // Commands that begin alike share a stem.
  const int64_t templates = choices_->forms->rows;
  Commands bare{commands.width};
  Index stem_of, numbers(rows_.samples() * templates, -1);
  for (int64_t i = 0; i < commands.size(); ++i) {
    const int64_t belief = belief_of(commands, i);
    int64_t& stem = numbers[belief * templates + commands.form(i)];
    if (stem < 0) {
      stem = bare.size();
      bare.append_bare(rows_.offsets[belief], commands.form(i));
    }
    stem_of.push_back(stem);
  }
  std::vector<float> smallest(commands.size(), std::numeric_limits<float>::infinity());
  for (Level level = begin(tape, std::move(bare));;) {
    std::vector<Option> kept;
    numbers.assign(level.logits->size(), -1);
    for (int64_t i = 0; i < commands.size(); ++i) {
      const int64_t stem = std::exchange(stem_of[i], -1);
      if (stem < 0) continue;
      const int64_t at = logit_of(level, stem, commands, i);
      const bool is_whole = ends(level, stem);
      smallest[i] = std::min(level.logits->data[at] + (is_whole ? 0 : kLead), smallest[i]);
      if (is_whole) continue;
      if (numbers[at] < 0) {
        numbers[at] = kept.size();
        kept.push_back({stem, at});
      }
      stem_of[i] = numbers[at];
    }
    if (kept.empty()) return {std::move(commands), std::move(smallest)};
    level = extend(tape, level, kept);
  }
}

Rated CommandHead::expected(Tape& tape, float least) const {
  Rated found{{1 + grammar_.most_places}};
  std::vector<Option> kept;  // they became the level's stems
  for (Level level = begin_all(tape);; level = extend(tape, level, kept)) {
    std::vector<Option> passing;
    for (int64_t stem = 0; stem < level.stems.size(); ++stem) {
      const bool is_whole = ends(level, stem);
      for (const auto& [first, last] : open_to(level, stem)) {
        for (int64_t at = first; at < last; ++at) {
          const float led = level.logits->data[at] + (is_whole ? 0 : kLead);
          if (!(led > least)) continue;
          const Option option{stem, at, level.choice ? std::min(led, kept[stem].logit) : led};
          if (is_whole) {
            append(found.commands, level, option);
            found.logits.push_back(option.logit);
          } else {
            passing.push_back(option);
          }
        }
      }
    }
    kept = best(level, std::move(passing), kMaxBeginnings);
    if (kept.empty()) return sorted(found);
  }
}

Value CommandHead::loss(Tape& tape, const Commands& admissible) const {
  choices_->check(admissible);
  Index stem_of;  // of each admissible command, or -1 once it has no more choices to make
  for (int64_t i = 0; i < admissible.size(); ++i) {
    const int64_t form = admissible.form(i), first = belief_of(admissible, i) * grammar_.trained;
    stem_of.push_back(form < grammar_.trained ? first + form : -1);
  }
  const Value sums = tape.zeros(rows_.samples(), 1);
  for (Level level = begin_all(tape);;) {
    std::vector<char> is_true(level.logits->size());
    Index chosen(admissible.size(), -1);
    for (int64_t i = 0; i < admissible.size(); ++i) {
      if (stem_of[i] >= 0) is_true[chosen[i] = logit_of(level, stem_of[i], admissible, i)] = true;
    }
    add_cross_entropy(tape, sums, level, is_true);

    std::vector<Option> kept, hard;
    for (int64_t stem = 0; stem < level.stems.size(); ++stem) {
      if (ends(level, stem)) continue;
      for (const auto& [first, last] : open_to(level, stem)) {
        for (int64_t at = first; at < last; ++at) {
          const float logit = level.logits->data[at];
          if (is_true[at] || logit + kLead > kHard) {
            (is_true[at] ? kept : hard).push_back({stem, at, logit});
          }
        }
      }
    }
    hard = best(level, std::move(hard), kMaxFalse);
    const auto added = kept.insert(kept.end(), hard.begin(), hard.end());
    std::inplace_merge(kept.begin(), added, kept.end(),
                       [](auto& a, auto& b) { return a.at < b.at; });
    if (kept.empty()) return sums;

    Index numbers(is_true.size(), -1);
    for (size_t i = 0; i < kept.size(); ++i) numbers[kept[i].at] = i;
    for (size_t i = 0; i < chosen.size(); ++i) stem_of[i] = chosen[i] < 0 ? -1 : numbers[chosen[i]];
    level = extend(tape, level, kept);
  }
}

CommandHead::Level CommandHead::begin(Tape& tape, Commands bare) const {
  const Index forms = bare.column(1), beliefs = lookup(rows_.owner, bare.column(0));
  const Value states = tape.times(tape.take(choices_->gates, from(forms)),
                                  tape.take(choices_->situations, from(beliefs)));
  tape.add(states, choices_->forms, from(forms));

  // A form's logit is the bias of its query, so only that output is worked out.
  const Value hidden = tape.linear("commands.query.0", {states}, Then::kRectify);
  const int64_t count = bare.size(), last = states->width;
  const Value weights = tape.take(tape.weight("commands.query.1.weight"), from(Index{last}));
  const Value logits = tape.products(hidden, weights);
  tape.add_elements(logits, tape.weight("commands.query.1.bias"), count_up(count),
                    Index(count, last));
  for (int64_t i = 0; i < count; ++i) logits->data[i] += kStart;
  return {0, std::move(bare), states, count_up(count + 1), logits};
}

CommandHead::Level CommandHead::begin_all(Tape& tape) const {
  Commands bare{1 + grammar_.most_places};
  for (int64_t player : rows_.starts()) {
    for (int64_t form = 0; form < grammar_.trained; ++form) bare.append_bare(player, form);
  }
  return begin(tape, std::move(bare));
}

CommandHead::Level CommandHead::extend(Tape& tape, const Level& level,
                                       const std::vector<Option>& kept) const {
  const int64_t place = level.choice;
  Commands stems{level.stems.width};
  Index parents, places, starts{0};
  for (const Option& option : kept) {
    append(stems, level, option);
    parents.push_back(option.stem);
    places.push_back(level.stems.form(option.stem) * grammar_.most_places + place);
    starts.push_back(starts.back() + rows_.length(belief_of(level.stems, option.stem)));
  }
  const Value states = tape.take(level.states, from(parents));
  if (place > 0) {
    Index filled = places;
    for (int64_t& row : filled) --row;
    tape.add(states, tape.times(tape.take(choices_->places, from(filled)),
                                last_objects(tape, stems, place - 1)));
  }
  const Value asking = tape.add(tape.take(states), choices_->places, from(places));
  const Value queries = two_layers(tape, "commands.query", {asking});
  const Value logits = Tape::fresh(starts.back(), 1);
  ObjectLogits layer{choices_, stems, place, starts, queries, logits};
  layer.forward(tape);
  tape.record({queries}, [&tape, layer = std::move(layer)] { layer.backward(tape); });
  return {place + 1, std::move(stems), states, std::move(starts), logits};
}

void CommandHead::append(Commands& commands, const Level& level, const Option& option) const {
  commands.append(level.stems.code(option.stem));
  if (level.choice == 0) return;
  const int64_t player = rows_.offsets[belief_of(level.stems, option.stem)];
  commands.fill(level.choice - 1, player + option.at - level.starts[option.stem]);
}

Value CommandHead::last_objects(Tape& tape, const Commands& stems, int64_t place) const {
  const Index rows = stems.column(Commands::column_of(place));
  Index linked, entries, places;
  for (int64_t stem = 0; stem < stems.size(); ++stem) {
    for (int64_t earlier = 0; earlier < place; ++earlier) {
      for (const Link& link : choices_->joints.at(stems.object(stem, earlier))) {
        if (link.other != rows[stem]) continue;
        linked.push_back(stem);
        entries.push_back(link.entry);
        places.push_back(stems.form(stem) * grammar_.most_places + earlier);
      }
    }
  }
  const Value links = tape.times(tape.take(choices_->joints.table, from(entries)),
                                 tape.take(choices_->as_earlier, from(places)));
  return tape.add(tape.take(choices_->objects, from(rows)), links, to(linked));
}

void CommandHead::add_cross_entropy(Tape& tape, const Value& sums, const Level& level,
                                    const std::vector<char>& is_true) const {
  const Value logits = level.logits, slopes = tape.zeros(logits->rows, 1);
  const Index beliefs = lookup(rows_.owner, level.stems.column(0));
  for (int64_t stem = 0; stem < level.stems.size(); ++stem) {
    for (const auto& [first, last] : open_to(level, stem)) {
      if (first == last) continue;
      // The cost of a true one is the softplus of minus its logit.
      float* values = slopes->data;
      for (int64_t at = first; at < last; ++at)
        values[at] = (1 - 2 * is_true[at]) * logits->data[at];
      sums->data[beliefs[stem]] += tape.cpu().primitives.softplus(values + first, last - first);
      for (int64_t at = first; at < last; ++at) values[at] *= 1 - 2 * is_true[at];
    }
  }
  tape.record({logits}, [=, &tape, starts = level.starts] {
    if (!sums->gradient) return;
    float* gradients = tape.gradient(logits);
    for (size_t stem = 0; stem < beliefs.size(); ++stem) {
      const int64_t first = starts[stem], count = starts[stem + 1] - first;
      add_scaled(slopes->data + first, sums->gradient[beliefs[stem]], count, gradients + first);
    }
  });
}

std::array<Span, 2> CommandHead::open_to(const Level& level, int64_t stem) const {
  const int64_t first = level.starts[stem], last = level.starts[stem + 1];
  if (level.choice == 0) return {{{first, last}, {last, last}}};
  return {{{first + 1, first + 1 + grammar_.numbers}, {first + grammar_.constants, last}}};
}

int64_t CommandHead::logit_of(const Level& level, int64_t stem, const Commands& commands,
                              int64_t command) const {
  if (level.choice == 0) return level.starts[stem];
  const int64_t row = commands.object(command, level.choice - 1);
  return level.starts[stem] + row - choices_->graphs.player_of(row);
}

bool CommandHead::ends(const Level& level, int64_t stem) const {
  return grammar_.arity[level.stems.form(stem)] == level.choice;
}

int64_t CommandHead::belief_of(const Commands& commands, int64_t command) const {
  return rows_.owner[commands.object(command, 0)];
}

std::vector<CommandHead::Option> CommandHead::best(const Level& level, std::vector<Option> options,
                                                   int64_t limit) const {
  std::vector<Option> kept;
  for (auto first = options.begin(), last = first; first != options.end(); first = last) {
    const int64_t belief = belief_of(level.stems, first->stem);
    while (last != options.end() && belief_of(level.stems, last->stem) == belief) ++last;
    const auto end = first + std::min<int64_t>(limit, last - first);
    if (end != last) {
      std::nth_element(first, end, last, [](auto& a, auto& b) {
        return a.logit > b.logit || (a.logit == b.logit && a.at < b.at);
      });
      std::sort(first, end, [](auto& a, auto& b) { return a.at < b.at; });
    }
    kept.insert(kept.end(), first, end);
  }
  return kept;
}

}  // namespace ootd::model
