#include "model/notes.h"

#include <algorithm>

namespace ootd::model {

Triples noted(const NoteKinds& kinds, const Ragged& rows, Triples notes, const Commands& commands,
              const Index& events, const Triples& edges) {
  const auto is_player = [&](int64_t row) { return row == rows.offsets[rows.owner.at(row)]; };
  const int64_t earlier = std::is_sorted_until(notes.begin(), notes.end()) - notes.begin();
  for (int64_t i = 0; i < commands.size(); ++i) {
    const int64_t event = events.at(i), form = std::min(commands.form(i), kinds.max_forms - 1);
    const int64_t first = commands.object(i, 0);
    const int64_t mark = kinds.links + (event * kinds.max_forms + form) * 2;
    notes.push_back({first, mark, first});
    for (int64_t place = 1; place < commands.width - 1; ++place) {
      const int64_t named = commands.object(i, place);
      if (is_player(named)) continue;
      notes.push_back({named, mark + 1, named});
      notes.push_back({first, event == kinds.quoted ? event + place : event, named});
    }
  }
  for (const auto& [subject, relation, object] : edges) {
    const int64_t mark = kinds.once_held + 2 * relation;
    if (is_player(subject)) notes.push_back({object, mark, object});
    if (is_player(object)) notes.push_back({subject, mark + 1, subject});
  }
  std::sort(notes.begin() + earlier, notes.end());
  std::inplace_merge(notes.begin(), notes.begin() + earlier, notes.end());
  notes.erase(std::unique(notes.begin(), notes.end()), notes.end());
  return notes;
}

}  // namespace ootd::model
