// Attention in both directions (BiDAF) between each sample's objects and its tokens:
//
//   score(i, j) = <object_i * for_both + for_token, token_j>
//   read_i      = sum over j of softmax_j(score(i, j)) * token_j
//   attended    = sum over the known i of softmax_i(max_j score(i, j) + <object_i, for_object>)
//                 * object_i
#pragma once

#include "devices.h"

namespace ootd {

struct Attention {
  int64_t samples, object_count, token_count, width;
  const float* objects;           // [objects, width]
  const int64_t* object_offsets;  // [samples + 1]
  const int64_t* known;           // [objects], not 0 for those that may be attended to
  const float* tokens;            // [tokens, width]
  const int64_t* token_offsets;   // [samples + 1]
  const float* similarity;        // [3, width]: for_object, for_token, for_both
};

struct AttentionForward {
  float* read;      // [objects, width]
  float* attended;  // [samples, width]
};

// Each is the gradient of what it names. Scores are cheaper to work out again than to store.
struct AttentionBackward {
  const float *read, *attended;
  float *objects, *tokens;
  float* similarity;  // [samples, 3, width]
};

// Each sample needs an object and a token. Otherwise the CPU throws std::invalid_argument, and the
// GPU gives NaN.
void attention_forward(const Gpu& gpu, const Attention& attention, const AttentionForward& pass);
void attention_backward(const Gpu& gpu, const Attention& attention, const AttentionBackward& pass);
void attention_forward(const Cpu& cpu, const Attention& attention, const AttentionForward& pass);
void attention_backward(const Cpu& cpu, const Attention& attention, const AttentionBackward& pass);

}  // namespace ootd
