#include "plans/native_imagination.h"

#include "model/play.h"

namespace ootd::plans {
namespace {

void append_moved(Triples& all, const Triples& some, int64_t shift) {
  for (const auto& [subject, relation, object] : some) {
    all.push_back({subject + shift, relation, object + shift});
  }
}

}  // namespace

int64_t NativeImagination::append(model::Graphs& graphs, const Belief& belief) const {
  const Index& slots = origins_.at(belief.number).slots;
  const int64_t first = graphs.size();
  graphs.rows.append(slots.size());
  graphs.slots.insert(graphs.slots.end(), slots.begin(), slots.end());
  append_moved(graphs.edges, belief.edges, first);
  return first;
}

std::vector<BeliefPtr> NativeImagination::imagine(const std::vector<Choice>& choices) {
  if (choices.empty()) return {};
  const int64_t width = 1 + model_.grammar->most_places;
  model::Before before{{}, {width, {}}, {}};
  std::vector<Commands> commands;
  for (const Choice& choice : choices) {
    model::require(choice.belief->scores->commands.width == width, "the commands");
    commands.push_back({width, Index(choice.code(), choice.code() + width)});
    before.actions.append(moved(commands.back(), append(before.graphs, *choice.belief)).code(0));
  }
  before.known.assign(before.graphs.size(), 1);
  const Triples edges =
      model::imagine(model_.dynamics, *model_.grammar, before, nullptr, model_.min_scale).edges;

  std::vector<BeliefPtr> after;
  for (const auto& [parent, place] : choices) {
    const int64_t at = after.size();
    const Index& offsets = before.graphs.rows.offsets;
    Belief& belief = *after.emplace_back(std::make_shared<Belief>());
    belief.edges = model::rows_of(edges, offsets[at], offsets[at + 1]);
    belief.number = parent->number;
    if (parent->scores->chance(place) >= model_.doubtful) {
      belief.outcome = parent->scores->outcomes[place];
    }
    model::Ragged rows;
    rows.append(offsets[at + 1] - offsets[at]);
    belief.notes = noted(model_.note_kinds, rows, parent->notes, commands[at],
                         {model_.note_kinds.tried}, belief.edges);
  }
  return after;
}

void NativeImagination::add_scores(const std::vector<BeliefPtr>& beliefs) {
  model::Graphs graphs;
  for (const BeliefPtr& belief : beliefs) {
    append_moved(graphs.notes, belief->notes, append(graphs, *belief));
  }
  const model::Forecast forecast =
      model::forecast(model_.heads, model_.grammar, graphs, std::nullopt, model_.min_logit, 0);
  std::vector<Scores> each = model::separate(forecast, graphs.rows);
  for (size_t at = 0; at < beliefs.size(); ++at) {
    Belief& belief = *beliefs[at];
    origins_[belief.number].corrections.apply(each[at], belief.edges, false);
    belief.scores = std::move(each[at]);
  }
}

}  // namespace ootd::plans
