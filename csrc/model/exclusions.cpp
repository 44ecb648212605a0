#include "model/exclusions.h"

#include <algorithm>
#include <map>

namespace ootd::model {

Exclusions::Exclusions(std::vector<Index> rivals, Index roles, int64_t targets)
    : rivals_(std::move(rivals)), roles_(std::move(roles)), targets_(targets) {}

std::array<Exclusions::Side, 2> Exclusions::sides(const Ragged& rows, const Edge& edge) const {
  const int64_t target = edge.object - rows.offsets[rows.owner.at(edge.object)];
  const int64_t at = 2 * (edge.relation * targets_ + std::min(target, targets_ - 1));
  return {{{edge.subject, roles_.at(at)}, {edge.object, roles_.at(at + 1)}}};
}

bool Exclusions::excludes(int64_t role, int64_t other) const {
  const Index& rivals = rivals_.at(role);
  return std::find(rivals.begin(), rivals.end(), other) != rivals.end();
}

Index Exclusions::clashing(const Ragged& rows, const Triples& edges) const {
  const int64_t size = rivals_.size();
  if (size <= 1) return {};
  std::vector<int32_t> had(rows.owner.size() * size);  // by object and role
  for (const Edge& edge : edges) {
    for (const auto& [row, role] : sides(rows, edge)) ++had.at(row * size + role);
  }
  Index places;
  for (size_t at = 0; at < edges.size(); ++at) {
    bool clashes = false;
    for (const auto& [row, role] : sides(rows, edges[at])) {
      for (int64_t rival : rivals_.at(role))
        clashes |= had.at(row * size + rival) > (rival == role);
    }
    if (clashes) places.push_back(at);
  }
  return places;
}

Triples Exclusions::obeyed(const Ragged& rows, const Triples& edges, const Index& clashing,
                           const std::vector<float>& logits) const {
  Index order = count_up(clashing.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return logits.at(a) > logits.at(b); });
  std::map<int64_t, Index> taken;  // the roles of each object so far
  const auto is_barred = [&](const Side& side) {
    const Index& roles = taken[side.row];
    return std::any_of(roles.begin(), roles.end(),
                       [&](int64_t role) { return excludes(side.role, role); });
  };
  std::vector<char> is_dropped(edges.size());
  for (int64_t at : lookup(clashing, order)) {
    const auto [subject, object] = sides(rows, edges.at(at));
    const bool excludes_itself = subject.row == object.row && excludes(subject.role, object.role);
    is_dropped[at] = excludes_itself || is_barred(subject) || is_barred(object);
    if (is_dropped[at]) continue;
    for (const Side& side : {subject, object}) taken[side.row].push_back(side.role);
  }
  Triples kept;
  for (size_t at = 0; at < edges.size(); ++at) {
    if (!is_dropped[at]) kept.push_back(edges[at]);
  }
  return kept;
}

}  // namespace ootd::model
