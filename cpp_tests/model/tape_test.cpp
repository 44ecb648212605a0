// The tape's gradients beside finite differences. The Python tests hold the model equal to Torch.
#include "model/tape.h"

#include <algorithm>
#include <random>
#include <stdexcept>
#include <thread>

#include "check.h"
#include "cpu/instruction_sets.h"

namespace ootd::model {
namespace {

struct Named {
  const char* name;
  int64_t matrices, rows, width;
};

constexpr Named kShapes[] = {
    {"table", 1, 5, 6},          {"wide.weight", 1, 6, 18},  {"wide.bias", 1, 1, 6},
    {"narrow.weight", 1, 2, 6},  {"norm.weight", 1, 1, 6},   {"norm.bias", 1, 1, 6},
    {"layer.weight", 1, 6, 12},  {"layer.bias", 1, 1, 12},   {"layer.gain", 1, 1, 6},
    {"layer.shift", 1, 1, 6},    {"scales", 2, 2, 6},        {"both.similarity", 1, 3, 6},
    {"mlp.weights.0", 2, 6, 3},  {"mlp.weights.1", 1, 2, 3}, {"mlp.weights.2", 2, 3, 12},
    {"mlp.weights.3", 1, 2, 12}, {"mlp.start", 1, 1, 12}};

Tape tape_on(const std::vector<float>& values, bool records) {
  const auto weights = std::make_shared<Weights>();
  for (const auto& [name, matrices, rows, width] : kShapes) {
    weights->add(name, values.data() + weights->size(), matrices, rows, width);
  }
  return {{*available_instruction_sets().back(), 1}, weights, records};
}

// [1, 1]. It uses every operation, and routes that are empty.
Value total(Tape& tape) {
  Ragged rows;
  rows.append(3);
  rows.append(2);
  const Index none, some{4, -1, 0}, places{1, 1, 3}, slots{0, 1, 1, 0, 1};
  const Value table = tape.weight("table"), start = tape.take(table);
  tape.add(start, tape.take(table, from(none)), to(none));
  const Triples edges{{0, 0, 2}, {3, 1, 4}};
  const Value nodes = tape.graph_layer("layer", start, edges, tape.weight("scales"));
  const auto [read, attended] = tape.attention("both", nodes, rows, Index(5, 1), start, rows);
  const Value few = tape.take(nodes, from(some, 0.5));
  const Value mixed = tape.normalise(
      "norm", tape.linear("wide", {read, {attended, from(rows.owner)}, {few, to(places)}}));
  const Value states =
      tape.object_mlp("mlp", mixed, slots, tape.constant(std::vector(30, 0.5f).data(), 5, 6), 0.1)
          .sample;
  const Value runs = tape.running_max(mixed, {{0, 1}, {0, 3}, {0, 3}, {0, 5}, {2, 4}, {2, 3}});
  const Value scores = tape.products(tape.rectify(tape.take(states)), runs);
  const Value pooled = tape.times(tape.mean(states, rows), tape.max(mixed, rows.owner, 2));
  const Value sum = tape.add_elements(tape.zeros(1, 1), scores, Index(30), count_up(30));
  tape.add_elements(sum, table, {0, 0}, {7, 7});
  return tape.add(sum, tape.join({{tape.linear("narrow", {pooled}), 1, 1}}), to(Index{0, 0}));
}

std::vector<float> random_weights() {
  std::mt19937 random(3);
  std::vector<float> values;
  for (const Named& shape : kShapes) {
    for (int64_t i = 0; i < shape.matrices * shape.rows * shape.width; ++i) {
      values.push_back(random() % 2001 / 2000.0f - 0.5f);
    }
  }
  return values;
}

void gradients_are_the_slopes() {
  const std::vector<float> values = random_weights();
  Tape tape = tape_on(values, true);
  const float one = 1;
  tape.seed(total(tape), &one);
  const Value gradients = tape.backward();
  CHECK(gradients->size() == static_cast<int64_t>(values.size()));
  int64_t moving = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto at = [&](float shift) {
      std::vector<float> moved = values;
      moved[i] += shift;
      Tape plain = tape_on(moved, false);
      return total(plain)->data[0];
    };
    CHECK_NEAR(gradients->data[i], (at(1e-3) - at(-1e-3)) / 2e-3, 5e-3);
    moving += std::fabs(gradients->data[i]) > 1e-2;
  }
  CHECK(moving > 50);
}

template <typename Error, typename Action>
void refuses(Action action) {
  Tape tape = tape_on(random_weights(), true);
  try {
    action(tape, tape.take(tape.weight("table")));
  } catch (const Error&) {
    return;
  }
  CHECK(false);
}

void misuse_is_refused() {
  refuses<std::out_of_range>([](Tape& tape, Value value) { tape.take(value, from(Index{5})); });
  refuses<std::out_of_range>([](Tape& tape, Value value) { tape.take(value, from(Index{-2})); });
  refuses<std::out_of_range>([](Tape& tape, Value value) { tape.max(value, Index(5, 2), 2); });
  refuses<std::out_of_range>([](Tape& tape, Value value) { tape.running_max(value, {{0, 6}}); });
  refuses<std::out_of_range>(
      [](Tape& tape, Value value) { tape.add_elements(tape.zeros(1, 1), value, {0}, {30}); });
  refuses<std::invalid_argument>(
      [](Tape& tape, Value value) { tape.products(value, tape.zeros(2, 5)); });
  refuses<std::logic_error>([](Tape& tape, Value value) { tape.rectify(tape.rectify(value)); });
  refuses<std::invalid_argument>([](Tape& tape, Value value) { tape.linear("wide", {value}); });
  refuses<std::invalid_argument>([](Tape& tape, Value value) { tape.linear("absent", {value}); });
  refuses<std::logic_error>(
      [](Tape& tape, Value value) { tape.add(value, tape.times(value, value)); });
}

void a_running_maximum_starts_anew_unless_its_span_only_grows() {
  Tape tape = tape_on(random_weights(), false);
  const float values[] = {1, 5, 2, 7, 3};
  const Value runs = tape.running_max(tape.constant(values, 5, 1),
                                      {{0, 1}, {0, 3}, {0, 5}, {0, 2}, {2, 3}, {4, 5}, {4, 4}});
  CHECK(std::vector(runs->data, runs->data + 7) == std::vector<float>({1, 5, 7, 5, 2, 3, 0}));
}

void a_value_outlives_the_thread_that_made_it() {
  Value made;
  std::thread([&] { made = tape_on(random_weights(), false).zeros(300, 7); }).join();
  CHECK(std::count(made->data, made->data + made->size(), 0.0f) == 2100);
}

void releasing_free_blocks_spares_those_in_use() {
  constexpr int64_t kSize = 1 << 16;
  std::vector<Floats> blocks(200);
  for (Floats& block : blocks) std::fill_n((block = uninitialised(kSize)).get(), kSize, 1.0f);
  for (size_t at = 0; at < blocks.size(); ++at) {
    if (at % 37) blocks[at].reset();
  }
  release_free_floats();
  for (size_t at = 0; at < blocks.size(); at += 37) {
    CHECK(std::count(blocks[at].get(), blocks[at].get() + kSize, 1.0f) == kSize);
  }
}

}  // namespace
}  // namespace ootd::model

int main() {
  ootd::model::gradients_are_the_slopes();
  ootd::model::misuse_is_refused();
  ootd::model::a_running_maximum_starts_anew_unless_its_span_only_grows();
  ootd::model::a_value_outlives_the_thread_that_made_it();
  ootd::model::releasing_free_blocks_spares_those_in_use();
}
