// What a graph layer does between its matrix products. Part of cpu/primitives.cpp.
#pragma once

#include "cpu/vector.h"
#include "graph_layer/graph_layer.h"

namespace ootd {
namespace {

// Calls body(from, to, coefficient) with the offsets of each message's basis term, its receiver's
// own term, and its scales.
template <typename Body>
OOTD_INLINE void for_each_message(const GraphLayer& layer, int64_t width, Body body) {
  const int64_t bases = layer.bases, stride = (1 + bases) * width;
  const int64_t* edge = layer.edges;
  for (const int64_t* end = edge + 3 * layer.edge_count; edge != end; edge += 3) {
    const int64_t subject = edge[0] * stride, object = edge[2] * stride;
    const int64_t along = edge[1] * 2 * bases * width, against = along + bases * width;
    for (int64_t at = 0; at < bases * width; at += width) {
      body(subject + width + at, object, along + at);
      body(object + width + at, subject, against + at);
    }
  }
}

// Stores node + relu(update), and returns its mean.
template <int Count>
OOTD_INLINE float activate(const float* nodes, int64_t row, const float* update, int64_t width,
                           float* result) {
  const float total = sum_vectors<Count>(width, [=](auto lanes, int64_t i) {
    const auto value = lanes.load(update + i);
    const auto node = nodes ? lanes.load(nodes + row * width + i) : lanes.repeat(0.0f);
    const auto sum = node + (value < 0.0f ? lanes.repeat(0.0f) : value);
    lanes.store(result + i, sum);
    return sum;
  });
  return total / width;
}

OOTD_INLINE float reciprocal_deviation(float squares, int64_t width) {
  return 1.0f / __builtin_sqrtf(squares / width + 1e-5f);
}

// Stores node + relu(update), less its mean, and returns the reciprocal of its deviation.
template <int Count>
OOTD_INLINE float centre(const float* nodes, int64_t row, const float* update, int64_t width,
                         float* centred) {
  const float mean = activate<Count>(nodes, row, update, width, centred);
  const float squares = sum_vectors<Count>(width, [=](auto lanes, int64_t i) {
    const auto value = lanes.load(centred + i) - mean;
    lanes.store(centred + i, value);
    return value * value;
  });
  return reciprocal_deviation(squares, width);
}

// Its arguments are copies, which the stores cannot change.
template <int Count, typename Width>
void finish(const GraphLayer layer, const GraphForward pass, Width width) {
  const int64_t stride = (1 + layer.bases) * width;
  const float *coefficients = layer.coefficients, *gain = layer.gain, *shift = pass.shift;
  float* projected = pass.projected;
  for_each_message(layer, width, [=](int64_t from, int64_t to, int64_t coefficient) {
    for_each_vector<Count>(width, [=](auto lanes, int64_t i) {
      const auto scale = lanes.load(coefficients + coefficient + i);
      lanes.add(projected + to + i, scale * lanes.load(projected + from + i));
    });
  });
  // Each stage takes several rows, whose long chains of sums then overlap.
  constexpr int64_t kRows = 16;
  for (int64_t first = 0; first < layer.rows; first += kRows) {
    const int64_t count = layer.rows - first < kRows ? layer.rows - first : kRows;
    float* results = pass.result + first * width;
    float means[kRows], scales[kRows] = {};
    for (int64_t i = 0; i < count; ++i) {
      const float* update = projected + (first + i) * stride;
      means[i] = activate<Count>(layer.nodes, first + i, update, width, results + i * width);
    }
    for (int64_t i = 0; i < count; ++i) {
      scales[i] = sum_vectors<Count>(width, [&](auto lanes, int64_t e) {
        const auto value = lanes.load(results + i * width + e) - means[i];
        return value * value;
      });
    }
    for (float& scale : scales) scale = reciprocal_deviation(scale, width);
    for (int64_t i = 0; i < count; ++i) {
      for_each_vector<Count>(width, [&, result = results + i * width](auto lanes, int64_t e) {
        const auto normal = (lanes.load(result + e) - means[i]) * scales[i];
        lanes.store(result + e, normal * lanes.load(gain + e) + lanes.load(shift + e));
      });
    }
  }
}

// Leaves the residual's gradient in `nodes`. Adds to `bias`, `coefficients`, `gain` and `shift`.
template <int Count, typename Width>
void start_backward(const GraphLayer layer, const GraphBackward pass, Width width) {
  const int64_t stride = (1 + layer.bases) * width;
  const float *coefficients = layer.coefficients, *gain = layer.gain;
  for (int64_t row = 0; row < layer.rows; ++row) {
    const float *upstream = pass.upstream + row * width, *update = pass.saved + row * stride;
    float *node = pass.nodes + row * width, *projected = pass.projected + row * stride;
    const float scale = centre<Count>(layer.nodes, row, update, width, node);
    const float level = sum_vectors<Count>(width, [=](auto lanes, int64_t i) {
      lanes.add(pass.shift + i, lanes.load(upstream + i));
      return lanes.load(upstream + i) * lanes.load(gain + i);
    });
    const float slope = sum_vectors<Count>(width, [=](auto lanes, int64_t i) {
      const auto product = lanes.load(upstream + i) * lanes.load(node + i) * scale;
      lanes.add(pass.gain + i, product);
      return product * lanes.load(gain + i);
    });
    const float mean = level / width, tilt = scale * slope / width;
    for_each_vector<Count>(width, [=](auto lanes, int64_t i) {
      const auto direct = lanes.load(upstream + i) * lanes.load(gain + i);
      const auto gradient = (direct - mean - lanes.load(node + i) * tilt) * scale;
      lanes.store(node + i, gradient);
      lanes.store(projected + i, lanes.load(update + i) > 0.0f ? gradient : lanes.repeat(0.0f));
    });
    for_each_vector<Count>(stride - width, [=](auto lanes, int64_t i) {
      lanes.store(projected + width + i, lanes.repeat(0.0f));
    });
  }
  for_each_message(layer, width, [=](int64_t from, int64_t to, int64_t coefficient) {
    for_each_vector<Count>(width, [=](auto lanes, int64_t i) {
      const auto upstream = lanes.load(pass.projected + to + i);
      lanes.add(pass.projected + from + i, upstream * lanes.load(coefficients + coefficient + i));
      lanes.add(pass.coefficients + coefficient + i, upstream * lanes.load(pass.saved + from + i));
    });
  });
  for (int64_t row = 0; row < layer.rows; ++row) {
    for_each_vector<Count>(stride, [=](auto lanes, int64_t i) {
      lanes.add(pass.bias + i, lanes.load(pass.projected + row * stride + i));
    });
  }
}

template <int Count>
void finish_graph_layer(const GraphLayer& layer, const GraphForward& pass) {
  with_width(layer.width, [&](auto width) { finish<Count>(layer, pass, width); });
}

template <int Count>
void start_graph_backward(const GraphLayer& layer, const GraphBackward& pass) {
  with_width(layer.width, [&](auto width) { start_backward<Count>(layer, pass, width); });
}

}  // namespace
}  // namespace ootd
