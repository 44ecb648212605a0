#include "model/grammar.h"

namespace ootd::model {
namespace {

constexpr int64_t kFirstRelation = 3;  // among the words

}  // namespace

Texts Grammar::spell(const Commands& commands) const {
  Texts texts;
  for (int64_t command = 0; command < commands.size(); ++command) {
    const int64_t form = commands.form(command), length = templates.rows.length(form);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t token = templates.rows.offsets[form] + i, place = places[token];
      texts.add_token(templates.words[token], place < 0 ? -1 : commands.object(command, place));
    }
    texts.rows.append(length);
  }
  return texts;
}

Texts Grammar::spell_goal(const Triples& triples) const {
  Texts texts;
  for (const auto& [subject, relation, object] : triples) {
    texts.add_token(0, subject);
    texts.add_token(kFirstRelation + relation, -1);
    texts.add_token(0, object);
    texts.rows.append(3);
  }
  return texts;
}

}  // namespace ootd::model
