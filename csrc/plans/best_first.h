// A best-first search that knows no model.
//
// Working out where an action leads is what takes time. So the queue holds actions that have not
// been taken yet, and the caller takes them, in batches and for many searches at once: it asks for
// `next_moves`, and `add`s the state after each, until there are none.
//
// A Problem has the types State and Key, and these methods:
//
//   Key key(state)             equal for states that are the same
//   bool is_solved(state)
//   Options options(state)
//   double delay(state, action)  added to an action's rank when its turn comes; it may grow
//   void take(state, action)     the search is about to ask where the action leads
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <queue>
#include <set>
#include <tuple>
#include <vector>

#include "plans/costs.h"

namespace ootd::plans {

// One action of a state. `kNever` in a field rules it out.
struct Option {
  double cost;      // what a path pays for it
  double estimate;  // a guess at the cost that is left after it
  double price;     // of ending a path with it, without asking where it leads
};

using Options = std::vector<Option>;

template <typename State>
struct Path {
  std::vector<State> states;     // from the root on
  std::vector<int64_t> actions;  // one for each state, but for a last state that is solved
  double cost;                   // with the price of any ending

  bool is_solved() const { return states.size() > actions.size(); }
};

// Takes the move whose rank, with its delay, is lowest.
//
// It ends at the first solved state, or when ending at a price ranks lowest. It gives up after
// `budget` moves, or after `patience` moves in a row of which none lowered the estimate. It then
// settles for the best ending at a price, if there is any.
template <typename Problem>
class Search {
  struct Reached;

 public:
  using State = typename Problem::State;

  // An action in a state that the search has reached.
  struct Move {
    const Reached* start;
    int64_t action;
    double cost;
    double rank;  // the cost of the path up to and with it, and what is left after it

    const State& state() const { return start->state; }
  };

  Search(Problem& problem, State root, int64_t budget, int64_t patience)
      : problem_(problem), budget_(budget), patience_(patience) {
    reach({std::move(root), {}, 0, {}});
  }
  Search(const Search&) = delete;

  int64_t budget_left() const { return budget_; }

  // The best moves to `add` next. There are none once the search is over.
  std::vector<Move> next_moves(size_t limit) {
    std::vector<Move> moves;
    for (std::optional<Move> move; moves.size() < limit && (move = next_move());) {
      moves.push_back(*move);
    }
    return moves;
  }

  // Says where a move leads. Leave out one that leads nowhere.
  void add(const Move& move, State state) {
    reach({std::move(state), move, move.start->cost + move.cost, {}});
  }

  bool has_seen(const typename Problem::Key& key) const { return seen_.count(key); }

  std::optional<Path<State>> path() const {
    if (!solved_ && !ending_) return std::nullopt;
    Path<State> path{{}, {}, solved_ ? solved_->cost : ending_->rank};
    if (solved_) path.states.push_back(solved_->state);
    for (auto move = solved_ ? solved_->origin : ending_; move; move = move->start->origin) {
      path.states.insert(path.states.begin(), move->state());
      path.actions.insert(path.actions.begin(), move->action);
    }
    return path;
  }

 private:
  struct Reached {
    State state;
    std::optional<Move> origin;
    double cost;              // of the path from the root
    std::vector<Move> moves;  // those that are not ruled out, the best first
  };

  // Most moves never get their turn, so a state's next is queued only when its last leaves.
  struct Waiting {
    double rank;
    int64_t order;  // breaks ties: first come, first served
    const Move* move;
    bool is_delayed;  // it has left the queue once before

    bool operator<(const Waiting& other) const {
      return std::tie(other.rank, other.order) < std::tie(rank, order);
    }
  };

  void reach(Reached reached) {
    if (problem_.is_solved(reached.state)) {
      if (!solved_ || reached.cost < solved_->cost) solved_ = std::move(reached);
    } else if (seen_.insert(problem_.key(reached.state)).second) {
      rank(reached_.emplace_back(std::move(reached)));
    }
  }

  void rank(Reached& reached) {
    int64_t action = 0;
    for (const auto& [cost, estimate, price] : problem_.options(reached.state)) {
      const Move ending{&reached, action, cost, reached.cost + cost + price};
      const Move move{&reached, action++, cost, reached.cost + cost + estimate};
      if (ending.rank < bound()) ending_ = ending;
      if (move.rank < kNever) reached.moves.push_back(move);
      if (estimate < lowest_estimate_) {
        lowest_estimate_ = estimate;
        moves_since_lowest_ = 0;
      }
    }
    std::stable_sort(reached.moves.begin(), reached.moves.end(),
                     [](const Move& a, const Move& b) { return a.rank < b.rank; });
    if (!reached.moves.empty()) queue(reached.moves.front());
  }

  void queue(const Move& move) { queue_.push({move.rank, order_++, &move, false}); }
  double bound() const { return ending_ ? ending_->rank : kNever; }

  std::optional<Move> next_move() {
    if (solved_ || budget_ <= 0 || moves_since_lowest_ >= patience_) return std::nullopt;
    while (!queue_.empty() && queue_.top().rank < bound()) {
      const auto [rank, order, move, is_delayed] = queue_.top();
      queue_.pop();
      if (!is_delayed && move != &move->start->moves.back()) queue(move[1]);
      const double delayed = move->rank + problem_.delay(move->state(), move->action);
      if (delayed <= rank) {
        --budget_;
        ++moves_since_lowest_;
        problem_.take(move->state(), move->action);
        return *move;
      }
      if (delayed < kNever) queue_.push({delayed, order, move, true});
    }
    return std::nullopt;
  }

  Problem& problem_;
  int64_t budget_;
  const int64_t patience_;
  std::deque<Reached> reached_;
  std::set<typename Problem::Key> seen_;
  std::priority_queue<Waiting> queue_;
  std::optional<Reached> solved_;
  std::optional<Move> ending_;
  double lowest_estimate_ = kNever;
  int64_t order_ = 0, moves_since_lowest_ = 0;
};

}  // namespace ootd::plans
