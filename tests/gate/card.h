// A model of a GPU in virtual time. One work-item takes a nanosecond.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "flight.h"

namespace model {

using pacue::Ns;

struct Work {
  Ns items = 0;
  double left = 0;
  Ns not_before = 0;
  std::function<void(const pacue::Span&)> ended;
  Ns start = 0;
};

// One program's queue.
struct Context {
  std::deque<Work> queue;
  bool dammed = false;
  double used = 0;      // time for which it had the card
  double progress = 0;  // items
};

struct Sharing {
  // How long a context keeps the card while others wait. 0: they run side by side.
  // Below 0: until its kernel ends.
  Ns turn = 0;
  Ns switch_cost = 0;
  Ns together_percent = 100;  // how fast the card is in all, with several side by side
};

class Card {
 public:
  Card(const Sharing& sharing, Ns now) : sharing_(sharing), now_(now) {}

  Ns now() const { return now_; }
  void add(Context& context) { contexts_.push_back(&context); }
  void at(Ns time, std::function<void()> action) { events_.emplace(time, std::move(action)); }

  void run_until(Ns end) {
    while (now_ < end) {
      const Ns next = std::min(end, events_.empty() ? end : events_.begin()->first);
      if (next > now_) sharing_.turn == 0 ? run_together(next) : run_in_turns(next);
      while (!events_.empty() && events_.begin()->first <= now_) {
        events_.extract(events_.begin()).mapped()();
      }
    }
  }

 private:
  bool can_run(const Context* context) const {
    return !context->queue.empty() && !context->dammed && context->queue[0].not_before <= now_;
  }

  // Says whether that ended its kernel.
  bool advance(Context& context, Ns step, double speed, double part) {
    Work& work = context.queue.front();
    if (work.start == 0) work.start = now_ - step;
    const double done = std::min(work.left, static_cast<double>(step) * speed);
    context.progress += std::clamp(static_cast<double>(work.items) - work.left + done, 0.0, done);
    context.used += static_cast<double>(step) * part;
    if ((work.left -= done) > 0.5) return false;
    const pacue::Span span{work.start, now_, now_ - work.start};
    const auto ended = std::move(work.ended);
    context.queue.pop_front();
    ended(span);
    return true;
  }

  void run_together(Ns until) {
    running_.clear();
    for (Context* context : contexts_) {
      if (can_run(context)) running_.push_back(context);
    }
    const double part = 1.0 / static_cast<double>(std::max<size_t>(running_.size(), 1));
    const double speed = std::min(1.0, part * static_cast<double>(sharing_.together_percent) / 100);
    Ns step = until - now_;
    for (const Context* context : running_) {
      step = std::min(step, static_cast<Ns>(std::ceil(context->queue[0].left / speed)));
    }
    now_ += step;
    for (Context* context : running_) advance(*context, step, speed, part);
  }

  void run_in_turns(Ns until) {
    if (now_ >= turn_ends_ || !can_run(contexts_[current_])) {
      size_t skipped = 1;
      while (skipped <= contexts_.size() &&
             !can_run(contexts_[(current_ + skipped) % contexts_.size()]))
        ++skipped;
      if (skipped > contexts_.size()) {
        now_ = until;
        turn_ends_ = 0;
        return;
      }
      switched_at_ = now_ + (skipped != contexts_.size() ? sharing_.switch_cost : 0);
      current_ = (current_ + skipped) % contexts_.size();
      turn_ends_ = sharing_.turn > 0 ? switched_at_ + sharing_.turn : pacue::kForever;
    }
    if (now_ < switched_at_) {
      now_ = std::min(until, switched_at_);
      return;
    }
    Context& context = *contexts_[current_];
    const Ns step = std::min(
        {until - now_, turn_ends_ - now_, static_cast<Ns>(std::ceil(context.queue[0].left))});
    now_ += step;
    if (advance(context, step, 1, 1) && sharing_.turn < 0) turn_ends_ = 0;
  }

  Sharing sharing_;
  Ns now_;
  std::multimap<Ns, std::function<void()>> events_;
  std::vector<Context*> contexts_;
  std::vector<Context*> running_;
  size_t current_ = 0;
  Ns switched_at_ = 0;
  Ns turn_ends_ = 0;
};

}  // namespace model
