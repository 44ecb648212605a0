#include "model/encoders.h"

#include <algorithm>

namespace ootd::model {
namespace {

constexpr int64_t kReach = 4;
constexpr float kWordGain = 20;

// A word of -1 gives zeros.
Value embed_words(Tape& tape, const std::string& name, const Index& words, const Index& stems) {
  Index firsts;
  for (int64_t word : words) firsts.push_back(word < 0 ? word : stems.at(word));
  const Value vectors = tape.take(tape.weight(name + ".table"), from(words, kWordGain));
  return tape.add(vectors, tape.weight(name + ".stems"), from(firsts, kWordGain));
}

// The row that is `step` away from each of `rows`, or -1 if it is in another group.
Index beside(const Index& rows, int64_t step, const Index& groups) {
  Index others;
  for (int64_t row : rows) {
    const size_t other = row + step;
    others.push_back(other < groups.size() && groups[other] == groups[row] ? row + step : -1);
  }
  return others;
}

}  // namespace

Value two_layers(Tape& tape, const std::string& name, const std::vector<Part>& parts, Then then) {
  return tape.linear(name + ".1", {tape.linear(name + ".0", parts, Then::kRectify)}, then);
}

Value encode_graph(Tape& tape, const std::string& name, Value nodes, const Triples& edges) {
  for (int layer = 0;; ++layer) {
    const std::string number = std::to_string(layer), scales = name + ".coefficients." + number;
    if (!tape.has(scales)) return nodes;
    nodes = tape.graph_layer(name + ".layers." + number, nodes, edges, tape.weight(scales));
  }
}

Value encode_text(Tape& tape, const std::string& name, const Texts& texts,
                  const Value& identities) {
  const Value tokens = tape.take(tape.weight(name + ".words.weight"), from(texts.words));
  tape.add(tokens, identities, {&texts.naming, &texts.named});
  return encode_graph(tape, name + ".context.graph", tokens, texts.rows.neighbours(kReach));
}

Value encode_sentences(Tape& tape, const Texts& texts, const Value& identities,
                       const Grammar& grammar) {
  const Value tokens = embed_words(tape, "sentences.words", texts.words, grammar.stems);
  tape.add(tokens, identities, {&texts.naming, &texts.named});
  return encode_graph(tape, "sentences.context", tokens, texts.rows.neighbours(kReach));
}

Sentences read_sentences(Tape& tape, const Value& tokens, const Texts& texts, const Index& stops) {
  Index piece_of, sentence_of, text_of;  // of each token, each piece and each sentence
  size_t names = 0;
  const auto is_stop = [&](int64_t token) {
    return std::find(stops.begin(), stops.end(), texts.words[token]) != stops.end();
  };
  for (int64_t token = 0; token < tokens->rows; ++token) {
    const int64_t text = texts.rows.owner.at(token);
    const bool opens_text = token == texts.rows.offsets[text];
    const bool opens_sentence = opens_text || (is_stop(token - 1) && !is_stop(token));
    const bool is_name = names < texts.naming.size() && texts.naming[names] == token;
    names += is_name;
    if (opens_sentence) text_of.push_back(text);
    if (opens_sentence || is_name) sentence_of.push_back(text_of.size() - 1);
    piece_of.push_back(sentence_of.size() - 1);
  }
  const Value features = tape.linear("sentences.features", {tokens}, Then::kRectify);
  const Value pieces = tape.max(features, piece_of, sentence_of.size());
  const Value sentences = tape.max(pieces, sentence_of, text_of.size());
  const Value whole = tape.max(sentences, text_of, texts.rows.samples());
  const Value brief = tape.linear("sentences.sentence", {sentences});
  const Index piece = lookup(piece_of, texts.naming), sentence = lookup(sentence_of, piece);
  const Value mentions = two_layers(
      tape, "sentences.mention",
      {tape.take(tokens, from(texts.naming)),
       tape.take(pieces, from(beside(piece, -1, sentence_of))), tape.take(pieces, from(piece)),
       tape.take(sentences, from(sentence)), tape.take(brief, from(beside(sentence, -1, text_of))),
       tape.take(brief, from(beside(sentence, 1, text_of)))});
  return {mentions, tape.linear("sentences.whole", {whole}), pieces, piece, sentence};
}

std::pair<Value, Value> tag(Tape& tape, const Ragged& rows, const Index& words,
                            const Index& stems) {
  const Value shares = tape.zeros(rows.samples(), 2);  // of unknown words, and of names
  Index names;
  for (size_t token = 0; token < words.size(); ++token) {
    const int64_t text = rows.owner.at(token);
    if (words[token] <= 0) shares->row(text)[words[token] < 0] += 10.0f / rows.length(text);
    names.push_back(words[token] < 0 ? 0 : -1);
  }
  Value tokens = embed_words(tape, "words", words, stems);
  tape.add(tokens, tape.weight("name"), from(names));
  tape.add(tokens, two_layers(tape, "strangeness", {shares}), from(rows.owner));
  tokens = encode_graph(tape, "context", tokens, rows.neighbours(kReach));
  return {tape.linear("tags", {tokens}), tape.linear("slots", {tokens})};
}

}  // namespace ootd::model
