// A warp takes one object or one sample. So nothing is padded, and the host needs no size. An
// object meets its tokens in groups of a warp's width, whose loads do not wait for each other.
#include "attention/attention.h"
#include "cuda/launch.cuh"
#include "cuda/tile.cuh"

namespace ootd {
namespace {

// One sample's rows. Offsets that are unsound give rows that exist, or none.
struct Span {
  int64_t first, last;

  __device__ Span(const int64_t* offsets, int64_t sample, int64_t count)
      : first(offsets[sample] < 0 ? 0 : offsets[sample]),
        last(offsets[sample + 1] > count ? count : offsets[sample + 1]) {}
};

// What an object's softmax over its tokens comes to.
struct Summary {
  float best, total;
  float logit;  // of being attended to
  int64_t favourite;
};

OOTD_EVERYWHERE int64_t sample_of(const int64_t* offsets, int64_t samples, int64_t row) {
  return partition_point(samples - 1, [&](int64_t sample) { return offsets[sample + 1] <= row; });
}

// This warp's object. A group of tokens is named by its first, and each lane has one of them.
struct Object {
  const Attention& all;
  const int64_t at, sample;  // `at` is in floats
  const Span tokens;

  __device__ explicit Object(const Attention& attention)
      : all(attention),
        at(own_item() * all.width),
        sample(sample_of(all.object_offsets, all.samples, own_item())),
        tokens(all.token_offsets, sample, all.token_count) {}

  __device__ int size(int64_t group) const { return tile_extent(group, tokens.last); }
  __device__ float query(int64_t e) const {
    return all.objects[at + e] * all.similarity[2 * all.width + e] + all.similarity[all.width + e];
  }

  // Channel e of the group's token j, or 0 past the last of either.
  __device__ float token(int64_t group, int j, int64_t e) const {
    return j < size(group) && e < all.width ? all.tokens[(group + j) * all.width + e] : 0.0f;
  }

  // The sum over the channels of factor(e) times this lane's token.
  template <typename Factor>
  __device__ float dot(int64_t group, const Factor& factor) const {
    float terms[kWarp] = {};
    for (int64_t e = lane(); e < all.width; e += kWarp) {
      const float own = factor(e);
#pragma unroll
      for (int j = 0; j < kWarp; ++j) terms[j] += own * token(group, j, e);
    }
    return sum_for_each_lane(terms);
  }

  __device__ float score(int64_t group) const {
    const float sum = dot(group, [&](int64_t e) { return query(e); });
    return lane() < size(group) ? sum : -INFINITY;
  }
  __device__ float share(int64_t group, const Summary& summary) const {
    return expf(score(group) - summary.best) / summary.total;
  }

  // Adds each lane's token, times that lane's `weight`, to this object's row of `rows`.
  __device__ void add_tokens(int64_t group, float weight, float* rows) const {
    for (int64_t e = lane(); e - lane() < all.width; e += kWarp) {
      float sum = 0;
#pragma unroll
      for (int j = 0; j < kWarp; ++j) sum += __shfl_sync(kAllLanes, weight, j) * token(group, j, e);
      if (e < all.width) rows[at + e] += sum;
    }
  }
};

// `read` may be null.
__global__ void summarise_objects(Attention all, Summary* summaries, float* read) {
  if (own_item() >= all.object_count) return;
  const Object object(all);
  Summary summary{-INFINITY, 0, 0, 0};
  for (int64_t group = object.tokens.first; group < object.tokens.last; group += kWarp) {
    const float score = object.score(group), best = fmaxf(summary.best, warp_max(score));
    summary.total = summary.total * expf(summary.best - best) + warp_sum(expf(score - best));
    const unsigned leaders = __ballot_sync(kAllLanes, score == best);
    if (best > summary.best) summary.favourite = group + __ffs(leaders) - 1;
    summary.best = best;
  }
  const float lead = channel_sum(
      all.width, [&](int64_t e) { return all.objects[object.at + e] * all.similarity[e]; });
  summary.logit = all.known[own_item()] ? summary.best + lead : -INFINITY;
  if (lane() == 0) summaries[own_item()] = summary;
  if (!read) return;
  for (int64_t e = lane(); e < all.width; e += kWarp) read[object.at + e] = summary.total ? 0 : NAN;
  for (int64_t group = object.tokens.first; group < object.tokens.last; group += kWarp) {
    object.add_tokens(group, object.share(group, summary), read);
  }
}

// The softmax over a sample's objects.
struct Choice {
  float best, total;

  __device__ float weight(const Summary& summary) const {
    return expf(summary.logit - best) / total;
  }
};

__global__ void attend_samples(Attention all, const Summary* summaries, Choice* choices,
                               float* attended) {
  if (own_item() >= all.samples) return;
  const Span objects(all.object_offsets, own_item(), all.object_count);
  Choice choice{-INFINITY, 0};
  for (int64_t i = objects.first + lane(); i < objects.last; i += kWarp) {
    choice.best = fmaxf(choice.best, summaries[i].logit);
  }
  choice.best = warp_max(choice.best);
  choice.total = channel_sum(objects.last - objects.first, [&](int64_t i) {
    return expf(summaries[objects.first + i].logit - choice.best);
  });
  if (lane() == 0) choices[own_item()] = choice;
  for (int64_t e = lane(); e < all.width; e += kWarp) {
    float sum = choice.total ? 0 : NAN;
    for (int64_t i = objects.first; i < objects.last; ++i) {
      sum += choice.weight(summaries[i]) * all.objects[i * all.width + e];
    }
    attended[own_item() * all.width + e] = sum;
  }
}

__global__ void differentiate_objects(Attention all, AttentionBackward pass,
                                      const Summary* summaries, const Choice* choices,
                                      const float* attended) {
  if (own_item() >= all.object_count) return;
  const Object object(all);
  const Summary summary = summaries[own_item()];
  const int64_t width = all.width, at = object.at, by_sample = object.sample * width;
  const float weight = choices[object.sample].weight(summary);
  const float lead =
      weight * channel_sum(width, [&](int64_t e) {
        return pass.attended[by_sample + e] * (all.objects[at + e] - attended[by_sample + e]);
      });
  const auto agreement = [&](int64_t group) {
    return object.dot(group, [&](int64_t e) { return pass.read[at + e]; });
  };
  float mean = 0;
  for (int64_t group = object.tokens.first; group < object.tokens.last; group += kWarp) {
    mean += object.share(group, summary) * agreement(group);
  }
  mean = warp_sum(mean);

  float* gradient = pass.objects + at;  // the query's, for now
  for (int64_t e = lane(); e < width; e += kWarp) gradient[e] = 0;
  for (int64_t group = object.tokens.first; group < object.tokens.last; group += kWarp) {
    const float share = object.share(group, summary);
    const float slope =
        share * (agreement(group) - mean) + (group + lane() == summary.favourite ? lead : 0);
    object.add_tokens(group, slope, pass.objects);
    for (int64_t e = lane(); e - lane() < width; e += kWarp) {
      const float read = e < width ? pass.read[at + e] : 0, query = e < width ? object.query(e) : 0;
      for (int j = 0; j < object.size(group); ++j) {
        const float term =
            __shfl_sync(kAllLanes, share, j) * read + __shfl_sync(kAllLanes, slope, j) * query;
        if (e < width) atomicAdd(pass.tokens + (group + j) * width + e, term);
      }
    }
  }
  float* similarity = pass.similarity + 3 * by_sample;
  for (int64_t e = lane(); e < width; e += kWarp) {
    atomicAdd(similarity + e, lead * all.objects[at + e]);
    atomicAdd(similarity + width + e, gradient[e]);
    atomicAdd(similarity + 2 * width + e, gradient[e] * all.objects[at + e]);
    gradient[e] = gradient[e] * all.similarity[2 * width + e] +
                  weight * pass.attended[by_sample + e] + lead * all.similarity[e];
  }
}

std::pair<Summary*, Choice*> queue_forward(const Gpu& gpu, const Attention& all,
                                           const AttentionForward& pass) {
  if (all.samples == 0 && all.object_count > 0) {
    throw std::invalid_argument("object_offsets must rise from 0 to the number of rows");
  }
  Summary* summaries = gpu.scratch<Summary>(all.object_count);
  Choice* choices = gpu.scratch<Choice>(all.samples);
  launch_warps(gpu, summarise_objects, all.object_count, all, summaries, pass.read);
  launch_warps(gpu, attend_samples, all.samples, all, summaries, choices, pass.attended);
  return {summaries, choices};
}

}  // namespace

void attention_forward(const Gpu& gpu, const Attention& all, const AttentionForward& pass) {
  queue_forward(gpu, all, pass);
}

void attention_backward(const Gpu& gpu, const Attention& all, const AttentionBackward& pass) {
  float* attended = gpu.scratch<float>(all.samples * all.width);
  const auto [summaries, choices] = queue_forward(gpu, all, {nullptr, attended});
  queue_zeros(gpu, pass.tokens, all.token_count * all.width);
  queue_zeros(gpu, pass.similarity, all.samples * 3 * all.width);
  launch_warps(gpu, differentiate_objects, all.object_count, all, pass, summaries, choices,
               attended);
}

}  // namespace ootd
