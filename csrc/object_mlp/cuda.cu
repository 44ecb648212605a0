#include "cuda/launch.cuh"
#include "object_mlp/kernels.cuh"

namespace ootd {
namespace {

Groups group_rows(const Gpu& gpu, const ObjectMlp& mlp) {
  const int64_t count = mlp.slot_count + 1;
  int64_t* memory = gpu.scratch<int64_t>(count + 1 + mlp.rows);
  const Groups groups{count, memory, memory + count + 1};
  launch(gpu, sort_rows, count, kSortThreads, mlp, groups);
  return groups;
}

}  // namespace

void object_mlp_forward(const Gpu& gpu, const ObjectMlp& mlp, const MlpForward& forward) {
  const Groups groups = group_rows(gpu, mlp);
  launch(gpu, forward_rows, bands_before(mlp.rows, groups.count), kTileThreads, mlp, forward,
         groups);
}

void object_mlp_backward(const Gpu& gpu, const ObjectMlp& mlp, const MlpBackward& backward) {
  const Groups groups = group_rows(gpu, mlp);
  const int64_t width = mlp.hidden_size, out = 2 * mlp.state_size;
  float* hidden_gradients = gpu.scratch<float>(mlp.rows * (width + out));
  float* output_gradients = hidden_gradients + mlp.rows * width;
  launch(gpu, backward_rows, bands_before(mlp.rows, groups.count), kTileThreads, mlp, backward,
         groups, hidden_gradients, output_gradients);

  const LayerGradients first{
      mlp.input_size,      width, mlp.inputs, hidden_gradients, backward.hidden_weight,
      backward.hidden_bias};
  const LayerGradients second{
      width, out, backward.hidden, output_gradients, backward.output_weight, backward.output_bias};
  launch(gpu, backward_weights, mlp.slot_count * (first.tiles() + second.tiles()), kTileThreads,
         first, second, groups);
}

}  // namespace ootd
