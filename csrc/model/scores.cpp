#include "model/scores.h"

#include <algorithm>

#include "model/tape.h"

namespace ootd::model {
namespace {

// Raises each command's chance of losing to its form's risk, times share(command).
template <typename Share>
void add_risks(Scores& scores, const std::vector<float>& risks, Share share) {
  for (int64_t i = 0; i < scores.size(); ++i) {
    const size_t form = scores.commands.form(i);
    float& lost = scores.outcomes[i][kLost];
    if (form < risks.size()) lost = std::max(lost, risks[form] * share(i));
  }
}

void vouch(Scores& scores, const Asked& asked, const Triples& edges, bool is_listed) {
  require(scores.chances && asked.code.size() == size_t(scores.commands.width), "a command");
  const auto holds = [&](const Edge& edge) {
    return std::binary_search(edges.begin(), edges.end(), edge);
  };
  if (!std::all_of(asked.needs.begin(), asked.needs.end(), holds)) return;
  if (std::any_of(asked.bars.begin(), asked.bars.end(), holds)) return;
  if (const int64_t choice = scores.find(asked.code.data()); choice >= 0) {
    (*scores.chances)[choice] = std::max(scores.chance(choice), asked.chance);
  } else if (!is_listed) {
    scores.commands.append(asked.code.data());
    scores.outcomes.push_back({});
    scores.values.push_back(0);
    scores.chances->push_back(asked.chance);
  }
}

}  // namespace

int64_t Scores::find(const int64_t* code) const {
  for (int64_t i = 0; i < size(); ++i) {
    if (std::equal(code, code + commands.width, commands.code(i))) return i;
  }
  return -1;
}

void Corrections::apply(Scores& scores, const Triples& edges, bool is_listed) const {
  const bool has_goal = std::any_of(edges.begin(), edges.end(),
                                    [&](const Edge& edge) { return in_goal.at(edge.relation); });
  add_risks(scores, blind_risks, [&](int64_t i) {
    const float reveals = scores.outcomes[i][kReveals];
    return has_goal ? reveals * (reveals > unknowable) : 1.0f;
  });
  for (const Asked& command : asked) vouch(scores, command, edges, is_listed);
  add_risks(scores, blind_risks, [&](int64_t i) {
    const auto found =
        std::find(undescribed.begin(), undescribed.end(), scores.commands.code(i)[0]);
    return found != undescribed.end() && scores.outcomes[i][kWon] <= 0.5f;
  });
}

}  // namespace ootd::model
