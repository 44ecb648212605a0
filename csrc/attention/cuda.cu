// A warp takes one object or one sample, and its lanes share the channels. So nothing is padded,
// and the host needs no size.
#include "attention/attention.h"
#include "cuda/launch.cuh"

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

// This warp's object.
struct Object {
  const Attention& all;
  const int64_t at, sample;  // `at` is in floats
  const Span tokens;

  __device__ explicit Object(const Attention& attention)
      : all(attention),
        at(own_item() * all.width),
        sample(sample_of(all.object_offsets, all.samples, own_item())),
        tokens(all.token_offsets, sample, all.token_count) {}

  __device__ float query(int64_t e) const {
    return all.objects[at + e] * all.similarity[2 * all.width + e] + all.similarity[all.width + e];
  }
  __device__ float token(int64_t j, int64_t e) const { return all.tokens[j * all.width + e]; }
  __device__ float score(int64_t j) const {
    return channel_sum(all.width, [&](int64_t e) { return query(e) * token(j, e); });
  }
  __device__ float share(int64_t j, const Summary& summary) const {
    return expf(score(j) - summary.best) / summary.total;
  }
};

// `read` may be null.
__global__ void summarise_objects(Attention all, Summary* summaries, float* read) {
  if (own_item() >= all.object_count) return;
  const Object object(all);
  Summary summary{-INFINITY, 0, 0, 0};
  for (int64_t j = object.tokens.first; j < object.tokens.last; ++j) {
    const float score = object.score(j), best = fmaxf(summary.best, score);
    summary.total = summary.total * expf(summary.best - best) + expf(score - best);
    if (score > summary.best) summary.favourite = j;
    summary.best = best;
  }
  const float lead = channel_sum(
      all.width, [&](int64_t e) { return all.objects[object.at + e] * all.similarity[e]; });
  summary.logit = all.known[own_item()] ? summary.best + lead : -INFINITY;
  if (lane() == 0) summaries[own_item()] = summary;
  if (!read) return;
  for (int64_t e = lane(); e < all.width; e += kWarp) read[object.at + e] = summary.total ? 0 : NAN;
  for (int64_t j = object.tokens.first; j < object.tokens.last; ++j) {
    const float share = object.share(j, summary);
    for (int64_t e = lane(); e < all.width; e += kWarp) {
      read[object.at + e] += share * object.token(j, e);
    }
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
  for (int64_t i = objects.first; i < objects.last; ++i)
    choice.best = fmaxf(choice.best, summaries[i].logit);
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
  const auto agreement = [&](int64_t j) {
    return channel_sum(width, [&](int64_t e) { return pass.read[at + e] * object.token(j, e); });
  };
  float mean = 0;
  for (int64_t j = object.tokens.first; j < object.tokens.last; ++j) {
    mean += object.share(j, summary) * agreement(j);
  }

  float* gradient = pass.objects + at;  // the query's, for now
  for (int64_t e = lane(); e < width; e += kWarp) gradient[e] = 0;
  for (int64_t j = object.tokens.first; j < object.tokens.last; ++j) {
    const float share = object.share(j, summary);
    const float score = share * (agreement(j) - mean) + (j == summary.favourite ? lead : 0);
    for (int64_t e = lane(); e < width; e += kWarp) {
      atomicAdd(pass.tokens + j * width + e, share * pass.read[at + e] + score * object.query(e));
      gradient[e] += score * object.token(j, e);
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
