// The kernels as operations of a tape.
#include <algorithm>
#include <array>
#include <utility>

#include "attention/attention.h"
#include "cpu/products.h"
#include "graph_layer/graph_layer.h"
#include "model/tape.h"
#include "object_mlp/object_mlp.h"

namespace ootd::model {
namespace {

constexpr float kOne = 1;
constexpr int64_t kNarrow = 4;  // outputs, which would leave most lanes of a tile empty

// target += the sum of the rows of source
void add_column_sums(const Cpu& cpu, const float* source, int64_t rows, int64_t width,
                     float* target) {
  cpu.primitives.multiply({1, width, rows, {&kOne, 0, 0}, {source, width}, {target}, {target}});
}

Edges listed(const Triples& triples) {
  return {triples.data(), static_cast<int64_t>(triples.size())};
}

ootd::Graphs arguments_of(const Decoder& decoder) {
  const auto& [states, offsets, relations, bias, bonus, previous, added] = decoder;
  const int64_t count = relations->rows;
  require(states->width == relations->width && states->width % 2 == 0 && bias->size() == count &&
              bonus->size() == count &&
              listed(added.edges).count == (added.logits ? added.logits->size() : 0),
          "a decoder");
  return {static_cast<int64_t>(offsets.size()) - 1,
          states->rows,
          count,
          states->width,
          states->data,
          offsets.data(),
          relations->data,
          bias->data,
          bonus->data,
          listed(previous),
          listed(added.edges),
          added.logits ? added.logits->data : nullptr};
}

}  // namespace

// Adds inputs @ weight[:, first_input:]^T to `target` or, if that is null, to the bias.
Value Tape::product(Value target, const Value& inputs, const Weight& weight, int64_t first_input,
                    const Value& bias, Then then) {
  const int64_t rows = inputs->rows, in = inputs->width, out = weight.rows, all = weight.width;
  Rows<const float> initial{bias ? bias->data : nullptr, 0};
  if (target) {
    require(target->rows == rows && target->width == out && !target->is_sealed, "a layer");
    initial = {target->data, out};
  } else {
    target = fresh(rows, out);
  }
  const bool rectify = target->is_sealed = then == Then::kRectify;
  if (out <= kNarrow && !rectify) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < out; ++j) {
        const float sum =
            cpu_.primitives.dot(inputs->row(i), weight.data() + j * all + first_input, in);
        target->row(i)[j] = sum + (initial.data ? initial.data[i * initial.row_stride + j] : 0);
      }
    }
  } else {
    const Rows<const float> matrix{weight.transposed(cpu_.primitives) + first_input * out, out};
    multiply_blocks(
        cpu_,
        {rows, out, in, {inputs->data, in, 1}, matrix, {target->data, out}, initial, rectify});
  }
  multiplications += 1.0 * rows * in * out;

  record({inputs}, [=, &weight] {
    float* upstream = target->gradient.get();
    if (!upstream) return;
    if (rectify) cpu_.primitives.pass_rectified(target->data, target->size(), upstream);
    if (bias) add_column_sums(cpu_, upstream, rows, out, gradient(bias));
    float* gradients = gradients_.get() + weight.place + first_input;
    multiply_blocks(cpu_, {out,
                           in,
                           rows,
                           {upstream, 1, out},
                           {inputs->data, in},
                           {gradients, all},
                           {gradients, all}});
    if (inputs->is_constant) return;
    const float* earlier = inputs->gradient.get();
    if (!earlier) inputs->gradient = uninitialised(inputs->size());
    const Rows<const float> columns{weight.data() + first_input, all};
    const Rows<float> sums{inputs->gradient.get(), in};
    multiply_blocks(cpu_, {rows, in, out, {upstream, out, 1}, columns, sums, {earlier, in}});
  });
  return target;
}

Value Tape::linear(const std::string& name, const std::vector<Part>& parts, Then then, Value sum) {
  const Weight& matrix = (*weights_)[name + ".weight"];
  Value bias = has(name + ".bias") ? weight(name + ".bias") : nullptr;
  Index starts{0};
  size_t last = parts.size();
  for (const Part& part : parts) {
    require(!part.value->weight, name);
    if (!part.route.to && !part.route.from) last = starts.size() - 1;
    starts.push_back(starts.back() + part.value->width);
  }
  require(starts.back() == matrix.width && last < parts.size(), name);
  require(!bias || (bias->size() == matrix.rows && !sum), name);

  // The terms are added in order, but for the last plain one, whose product rectifies.
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [value, route] = parts[i];
    if (i == last) continue;
    require(sum || !route.to, name);
    if (route.to || route.from) {
      const Value few = product({}, value, matrix, starts[i], std::exchange(bias, {}), {});
      sum = sum ? add(sum, few, route) : take(few, route);
    } else {
      sum = product(sum, value, matrix, starts[i], std::exchange(bias, {}), {});
    }
  }
  return product(sum, parts[last].value, matrix, starts[last], bias, then);
}

Value Tape::products(const Value& left, const Value& right) {
  const int64_t rows = left->rows, columns = right->rows, depth = left->width;
  require(right->width == depth, "a product");
  const Value result = fresh(rows, columns), turned = fresh(depth, columns);
  cpu_.primitives.transpose({right->data, depth}, columns, depth, {turned->data, columns});
  multiply_blocks(cpu_, {rows,
                         columns,
                         depth,
                         {left->data, depth, 1},
                         {turned->data, columns},
                         {result->data, columns}});
  multiplications += 1.0 * rows * columns * depth;
  record({left, right}, [=] {
    const float* upstream = result->gradient.get();
    if (!upstream) return;
    float *to_left = gradient(left), *to_right = gradient(right);
    multiply_blocks(cpu_, {rows,
                           depth,
                           columns,
                           {upstream, columns, 1},
                           {right->data, depth},
                           {to_left, depth},
                           {to_left, depth}});
    multiply_blocks(cpu_, {columns,
                           depth,
                           rows,
                           {upstream, 1, columns},
                           {left->data, depth},
                           {to_right, depth},
                           {to_right, depth}});
  });
  return result;
}

// It is what a graph layer does after its product, if that has no edges and its nodes are zero.
Value Tape::normalise(const std::string& name, const Value& source) {
  const int64_t rows = source->rows, width = source->width;
  const Value gain = weight(name + ".weight"), shift = weight(name + ".bias");
  require(gain->size() == width && shift->size() == width, name);
  const Value result = fresh(rows, width);
  const GraphLayer layer{rows, width, 0, 0, 0, nullptr, nullptr, nullptr, nullptr, gain->data};
  cpu_.primitives.finish_graph_layer(layer, {nullptr, shift->data, source->data, result->data});
  record({source}, [=] {
    if (!result->gradient) return;
    Floats gradients = uninitialised(rows * width), spare = uninitialised(rows * width);
    const Floats unused = zeroed(width);
    cpu_.primitives.start_graph_backward(
        layer, {source->data, result->gradient.get(), gradients.get(), spare.get(), nullptr,
                unused.get(), nullptr, gradient(gain), gradient(shift)});
    add_gradient(source, std::move(gradients));
  });
  return result;
}

Value Tape::graph_layer(const std::string& name, const Value& nodes, const Triples& edges,
                        const Value& coefficients) {
  const Value matrix = weight(name + ".weight"), bias = weight(name + ".bias");
  const Value gain = weight(name + ".gain"), shift = weight(name + ".shift");
  const int64_t rows = nodes->rows, width = nodes->width, terms = matrix->width;
  require(matrix->rows == width && terms > width && terms % width == 0 && bias->size() == terms &&
              gain->size() == width && shift->size() == width,
          name);
  const auto layer = [=](const Triples& list) {
    return GraphLayer{rows,
                      width,
                      terms / width - 1,
                      static_cast<int64_t>(list.size()),
                      coefficients->size() / (2 * (terms - width)),
                      nodes->data,
                      reinterpret_cast<const int64_t*>(list.data()),
                      matrix->data,
                      coefficients->data,
                      gain->data};
  };
  const Value projected = fresh(rows, terms), result = fresh(rows, width);
  graph_layer_forward(cpu_, layer(edges), {bias->data, shift->data, projected->data, result->data});
  multiplications += 1.0 * rows * width * terms;
  if (!records_) return result;

  record({nodes, coefficients}, [=] {
    if (!result->gradient) return;
    const Value inputs[] = {nodes, matrix, bias, coefficients, gain, shift};
    std::array<Floats, 6> gradients;
    for (int i = 0; i < 6; ++i) gradients[i] = uninitialised(inputs[i]->size());
    const Floats scratch = uninitialised(rows * terms);
    graph_layer_backward(cpu_, layer(edges),
                         {projected->data, result->gradient.get(), scratch.get(),
                          gradients[0].get(), gradients[1].get(), gradients[2].get(),
                          gradients[3].get(), gradients[4].get(), gradients[5].get()});
    for (int i = 0; i < 6; ++i) add_gradient(inputs[i], std::move(gradients[i]));
  });
  return result;
}

std::pair<Value, Value> Tape::attention(const std::string& name, const Value& objects,
                                        const Ragged& object_rows, const Index& known,
                                        const Value& tokens, const Ragged& token_rows) {
  const Value similarity = weight(name + ".similarity");
  const int64_t samples = object_rows.samples(), width = objects->width;
  require(similarity->size() == 3 * width && tokens->width == width &&
              token_rows.samples() == samples &&
              objects->rows == static_cast<int64_t>(known.size()),
          name);
  const auto problem = [=, rows = object_rows.offsets, words = token_rows.offsets] {
    return Attention{samples,     objects->rows, tokens->rows, width,        objects->data,
                     rows.data(), known.data(),  tokens->data, words.data(), similarity->data};
  };
  const Value read = fresh(objects->rows, width), attended = fresh(samples, width);
  attention_forward(cpu_, problem(), {read->data, attended->data});
  for (int64_t i = 0; i < samples; ++i) {
    multiplications += 2.0 * object_rows.length(i) * token_rows.length(i) * width;
  }
  record({objects, tokens}, [=] {
    Floats to_objects = uninitialised(objects->size()), to_tokens = uninitialised(tokens->size());
    const Floats by_sample = uninitialised(samples * 3 * width);
    attention_backward(
        cpu_, problem(),
        {gradient(read), gradient(attended), to_objects.get(), to_tokens.get(), by_sample.get()});
    add_gradient(objects, std::move(to_objects));
    add_gradient(tokens, std::move(to_tokens));
    add_column_sums(cpu_, by_sample.get(), samples, 3 * width, gradient(similarity));
  });
  return {read, attended};
}

Gaussian Tape::object_mlp(const std::string& name, const Value& inputs, const Index& given,
                          const Value& noise, float min_scale) {
  std::array<Value, 4> layers;  // the hidden layer's weight and bias, then the output's
  for (int i = 0; i < 4; ++i) layers[i] = weight(name + ".weights." + std::to_string(i));
  const Value start = weight(name + ".start");
  const int64_t rows = inputs->rows, in = inputs->width, count = layers[1]->rows;
  const int64_t width = layers[1]->width, size = start->size() / 2;
  const Index slots = count > 1 ? given : Index(given.size());  // all may share one set of weights
  require(layers[0]->size() == count * in * width &&
              layers[2]->size() == count * width * 2 * size &&
              layers[3]->size() == count * 2 * size && rows == static_cast<int64_t>(slots.size()) &&
              (!noise || noise->size() == rows * size),
          name);
  const Index first_row(count);
  const Value output_bias = add(take(layers[3]), start, from(first_row));
  const auto mlp = [=] {
    return ObjectMlp{rows,
                     count,
                     in,
                     width,
                     size,
                     inputs->data,
                     slots.data(),
                     layers[0]->data,
                     layers[2]->data,
                     noise ? noise->data : nullptr};
  };
  const Value mean = fresh(rows, size);
  const bool only_mean = !noise && !records_;
  multiplications += 1.0 * rows * width * (in + (only_mean ? 1 : 2) * size);
  if (only_mean) {
    object_mlp_forward(cpu_, mlp(), {layers[1]->data, output_bias->data, min_scale, mean->data});
    return {mean, nullptr, mean};
  }
  const Value scale = fresh(rows, size), sample = fresh(rows, size);
  const Value hidden = fresh(rows, width), slope = fresh(rows, size);
  object_mlp_forward(cpu_, mlp(),
                     {layers[1]->data, output_bias->data, min_scale, mean->data, scale->data,
                      sample->data, hidden->data, slope->data});
  record({inputs}, [=] {
    const Value differentiated[] = {inputs, layers[0], layers[1], layers[2], output_bias};
    std::array<Floats, 5> gradients;
    for (int i = 0; i < 5; ++i) gradients[i] = uninitialised(differentiated[i]->size());
    object_mlp_backward(cpu_, mlp(),
                        {hidden->data, slope->data, mean->gradient.get(), scale->gradient.get(),
                         sample->gradient.get(), gradients[0].get(), gradients[1].get(),
                         gradients[2].get(), gradients[3].get(), gradients[4].get()});
    for (int i = 0; i < 5; ++i) add_gradient(differentiated[i], std::move(gradients[i]));
  });
  return {mean, scale, sample};
}

Triples Tape::decode(const Decoder& decoder) {
  const ootd::Graphs graphs = arguments_of(decoder);
  Triples edges;
  complex_decode(cpu_, graphs, 0, [&](int64_t count) {
    edges.resize(count);
    return edges.data();
  });
  for (int64_t i = 0; i < graphs.count; ++i) {
    multiplications += 1.0 * graphs.size(i) * graphs.size(i) * graphs.relation_count * graphs.width;
  }
  return edges;
}

std::vector<float> Tape::logits(const Decoder& decoder, const Triples& edges) const {
  const ootd::Graphs graphs = arguments_of(decoder);
  std::vector<float> logits(edges.size());
  cpu_.primitives.score(graphs, edges.data(), edges.size(), logits.data());
  for (size_t i = 0; i < edges.size(); ++i) {
    if (graphs.previous.contains(edges[i])) logits[i] += graphs.bonus[edges[i].relation];
    if (const Edge* added = graphs.added.find(edges[i])) {
      logits[i] += graphs.added_logits[graphs.added.index_of(added)];
    }
  }
  return logits;
}

}  // namespace ootd::model
