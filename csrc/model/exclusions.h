// Keeps each belief a possible world, on both paths. ootd/world/possible.py makes the tables.
#pragma once

#include <array>

#include "model/batch.h"

namespace ootd::model {

class Exclusions {
 public:
  Exclusions() = default;
  // `rivals` has, for each role, those that exclude it. `roles` is [relations, targets, 2]: of an
  // edge's subject and of its object. The last of the targets stands for any thing.
  Exclusions(std::vector<Index> rivals, Index roles, int64_t targets);

  // The places of the edges that another excludes.
  Index clashing(const Ragged& rows, const Triples& edges) const;
  // Of those, only the ones that no edge with a larger logit excludes are kept.
  Triples obeyed(const Ragged& rows, const Triples& edges, const Index& clashing,
                 const std::vector<float>& logits) const;

 private:
  struct Side {
    int64_t row, role;
  };

  std::array<Side, 2> sides(const Ragged& rows, const Edge& edge) const;
  bool excludes(int64_t role, int64_t other) const;

  std::vector<Index> rivals_;
  Index roles_;
  int64_t targets_ = 0;
};

}  // namespace ootd::model
