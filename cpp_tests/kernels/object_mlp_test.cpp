#include "object_mlp/object_mlp.h"

#include "kernels/harness.h"

namespace ootd {
namespace {

using Doubles = std::vector<double>;

struct Shape {
  int64_t rows, slots, in, width, size;
  bool noisy;
};

// Random inputs, and room for every result.
struct Problem : Shape {
  std::mt19937 random{7};
  Array<int64_t> chosen{rows};
  Array<float> inputs{eighths(rows * in, random)}, noise{eighths(rows * size, random)};
  Array<float> first{eighths(slots * in * width, random)},
      first_bias{eighths(slots * width, random)};
  Array<float> second{eighths(slots * width * 2 * size, random)};
  Array<float> second_bias{eighths(slots * 2 * size, random)};
  Array<float> from_mean{eighths(rows * size, random)}, from_scale{eighths(rows * size, random)};
  Array<float> from_sample{eighths(rows * size, random)};

  Array<float> mean{rows * size}, scale{rows * size}, sample{rows * size}, slope{rows * size};
  Array<float> hidden{rows * width}, to_inputs{inputs.size()};
  Array<float> to_first{first.size()}, to_first_bias{first_bias.size()};
  Array<float> to_second{second.size()}, to_second_bias{second_bias.size()};

  explicit Problem(const Shape& shape) : Shape(shape) {
    for (int64_t& slot : chosen) slot = random() % 2 ? slots / 2 : random() % slots;
  }

  template <typename Device>
  void run(const Device& device) {
    const ObjectMlp mlp{rows,   slots,  in,    width,  size,
                        inputs, chosen, first, second, noisy ? noise.begin() : nullptr};
    object_mlp_forward(device, mlp,
                       {first_bias, second_bias, 0.25f, mean, scale, sample, hidden, slope});
    object_mlp_backward(device, mlp,
                        {hidden, slope, from_mean, from_scale, from_sample, to_inputs, to_first,
                         to_first_bias, to_second, to_second_bias});
  }
};

// One layer in double precision, a row at a time.
struct PlainLayer {
  const Array<float>&weight, &bias;
  int64_t in, out;
  Doubles to_weight = Doubles(weight.size()), to_bias = Doubles(bias.size());

  Doubles forward(int64_t slot, const Doubles& inputs) const {
    Doubles outputs(bias + slot * out, bias + (slot + 1) * out);
    for (int64_t i = 0; i < in; ++i) {
      for (int64_t j = 0; j < out; ++j) outputs[j] += inputs[i] * weight[(slot * in + i) * out + j];
    }
    return outputs;
  }

  Doubles backward(int64_t slot, const Doubles& inputs, const Doubles& upstream) {
    Doubles gradients(in);
    for (int64_t j = 0; j < out; ++j) {
      to_bias[slot * out + j] += upstream[j];
      for (int64_t i = 0; i < in; ++i) {
        to_weight[(slot * in + i) * out + j] += inputs[i] * upstream[j];
        gradients[i] += weight[(slot * in + i) * out + j] * upstream[j];
      }
    }
    return gradients;
  }
};

template <typename Device>
void agrees_with_plain_loops(const Device& device, const Shape& shape) {
  Problem p(shape);
  p.run(device);
  PlainLayer first{p.first, p.first_bias, p.in, p.width};
  PlainLayer second{p.second, p.second_bias, p.width, 2 * p.size};
  Doubles mean, scale, sample, to_inputs;
  for (int64_t row = 0; row < p.rows; ++row) {
    const int64_t slot = p.chosen[row];
    const Doubles inputs(p.inputs + row * p.in, p.inputs + (row + 1) * p.in);
    Doubles hidden = first.forward(slot, inputs);
    for (double& value : hidden) value = std::max(value, 0.0);
    const Doubles outputs = second.forward(slot, hidden);
    Doubles upstream(2 * p.size);
    for (int64_t e = 0, at = row * p.size; e < p.size; ++e, ++at) {
      const double noise = p.noisy ? p.noise[at] : 0, raw = outputs[p.size + e];
      mean.push_back(outputs[e]);
      scale.push_back(exact_softplus(raw) + 0.25);
      sample.push_back(mean.back() + scale.back() * noise);
      upstream[e] = p.from_mean[at] + p.from_sample[at];
      upstream[p.size + e] = (p.from_scale[at] + p.from_sample[at] * noise) * exact_sigmoid(raw);
    }
    Doubles middle = second.backward(slot, hidden, upstream);
    for (int64_t i = 0; i < p.width; ++i) middle[i] *= hidden[i] > 0;
    for (double value : first.backward(slot, inputs, middle)) to_inputs.push_back(value);
  }
  check_close(p.mean, mean);
  check_close(p.scale, scale);
  check_close(p.sample, sample);
  check_close(p.to_inputs, to_inputs);
  check_close(p.to_first, first.to_weight);
  check_close(p.to_first_bias, first.to_bias);
  check_close(p.to_second, second.to_weight);
  check_close(p.to_second_bias, second.to_bias);
}

template <typename Device>
void a_bad_slot_throws_or_spoils_only_its_row(const Device& device, int64_t slot) {
  Problem p({5, 3, 4, 6, 2, true});
  p.chosen[3] = slot;
  for (auto* result : {&p.sample, &p.to_inputs}) std::fill(result->begin(), result->end(), 0);
  CHECK(throws([&] { p.run(device); }) == !kIsGpu<Device>);
  if (!kIsGpu<Device>) return;
  for (int64_t row = 0; row < p.rows; ++row) {
    CHECK(all_nan(p.sample + row * p.size, p.size) == (row == 3));
    CHECK(all_nan(p.to_inputs + row * p.in, p.in) == (row == 3));
  }
  for (float gradient : p.to_first) CHECK(std::isfinite(gradient));
}

}  // namespace
}  // namespace ootd

int main(int count, char** arguments) {
  using namespace ootd;
  CHECK(count == 2);
  const Shape shapes[] = {
      {0, 2, 3, 4, 5, true},     {1, 1, 1, 1, 1, true},      {4, 2, 0, 3, 2, true},
      {4, 2, 3, 0, 2, true},     {64, 1, 32, 32, 32, true},  {7, 5, 50, 143, 37, false},
      {45, 6, 67, 33, 24, true}, {600, 3, 16, 80, 32, true}, {45, 3, 96, 70, 48, true}};
  on_each_device(arguments[1], [&](const auto& device) {
    for (const Shape& shape : shapes) agrees_with_plain_loops(device, shape);
    for (int64_t slot : {int64_t{-1}, int64_t{3}, INT64_MAX}) {
      a_bad_slot_throws_or_spoils_only_its_row(device, slot);
    }
  });
  CHECK(emulation::synchronisations == 0);
}
