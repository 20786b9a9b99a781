#include "arbiter.h"

#include <algorithm>

namespace pacue {
namespace {

constexpr Ns kLookEvery = kMs;  // how stale the view may be while nothing holds this seat
constexpr Ns kLongestSleep = 25 * kMs;
// Queued work that a focus change may have to wait behind: with nobody else seated, with others
// seated, and while taking turns with them.
constexpr Ns kLoneBound = 250 * kMs;
constexpr Ns kLooseBound = 15 * kMs;
constexpr Ns kTightBound = 500 * kUs;
constexpr Ns kLooseBatch = kMs;
constexpr Ns kSparseBatch = 5 * kMs;  // where a ticket costs more than a callback
constexpr Ns kFrameBatch = 50 * kMs;  // a swapchain bounds the work in flight
constexpr Ns kTightBatch = 200 * kUs;
constexpr Ns kShortestSlice = 150 * kUs;
constexpr Ns kLongestSlice = 4 * kMs;  // below others, whose frames may come early
constexpr Ns kStall = 250 * kMs;       // work this late may be waiting for later work
constexpr Ns kUrgent = 30 * kMs;       // this near its deadline, a launch takes the next gap
constexpr Ns kLateStart = 500 * kUs;
constexpr Ns kAbandoned = kSecond;

Verdict wait(Ns until, Ns now) {
  return {Verdict::Kind::kWait, 0, 0, std::min(until, now + kLongestSleep)};
}

}  // namespace

Ns Arbiter::arrive(Ns now) {
  const Ns gap = flight_.tickets() != 0 ? 0 : std::max<Ns>(0, now - flight_.end(now));
  if (gap > 0) settle(now, false);
  if (!stamped()) {
    cadence_.arrive(now, gap);
    if (cadence_.due() != 0 && cadence_.new_interval() != 0)
      board_.log_frame(cadence_.new_interval());
  }
  // The lease was kept for it meanwhile, and many short pauses add up.
  if (sharing_ && gap < kShortGrace && !yielding_) share_.charge(gap, self_.order.weight);
  was_idle_ = was_idle_ || (gap > 2 * kTurn && !self_.waiting);
  polled_ = false;
  ++launches_;
  return frames_.deadline(now);
}

void Arbiter::end_hold(Ns now) {
  if (holding_since_ == 0) return;
  held_ns_ += now - std::exchange(holding_since_, 0);
  settle(now, false);
}

Verdict Arbiter::ask(const Launch& launch, Ns now) {
  end_hold(now);
  if (alone_ && now < next_look_ && flight_.queued() <= kLooseBound) {
    // Nothing can hold this launch, and nobody needs the other claims before the next look.
    const Verdict verdict = go(launch, launch.items, now);
    store(board_.own().launches, launches_);
    if (verdict.ticket != 0) publish(now);
    return verdict;
  }
  Launch asked = launch;
  if (launch.sliced && costs_[launch.key].slicing_is_futile()) asked.granule = launch.items;
  Verdict verdict = decide(asked, now);
  verdict.until = std::min(verdict.until, launch.deadline);
  publish(now);
  return verdict;
}

void Arbiter::look_around(Ns now) {
  const Order order = board_.order(board_.seat);
  const bool same_level = order.level == self_.order.level;
  self_.order = order;
  self_.seat = board_.seat;
  managed_ = order.app != 0 && order.weight > 0 && board_.in_force(now);
  rivals_.survey(board_, order, now);
  self_.follows =
      managed_ && order.exempt == 0 && (rivals_.above() || rivals_.beside() || order.cycle_ns > 0);
  alone_ = !self_.follows && !rivals_.below() && order.limit == 0 && !self_.waiting;
  next_look_ = now + kLookEvery;

  const bool sharing = self_.follows && rivals_.least_served() != kForever;
  if (sharing && !(sharing_ && same_level)) share_.join(rivals_.least_served());
  if (sharing) share_.bound(rivals_.least_served(), std::exchange(was_idle_, false), order.weight);
  sharing_ = sharing;
  self_.served = share_.served();
}

Verdict Arbiter::decide(const Launch& launch, Ns now) {
  if (self_.follows || now >= next_look_) look_around(now);
  self_.waiting = false;
  yielding_ = false;
  const Order& order = self_.order;
  const Ns elapsed = std::min(now - std::exchange(accrued_at_, now), 10 * kSecond);
  limit_.accrue(elapsed, managed_ ? order.limit : 0);
  if (now >= launch.deadline) return go(launch, launch.items, now);
  if (const Ns rest = limit_.rest(order.limit)) return hold(now + rest, now);

  if (self_.follows) {
    const Rate& rate = costs_[launch.key];
    const Ns cost = rate.glimpsed() ? rate.cautious(launch.items) : 0;
    const bool below = rivals_.above() || order.cycle_ns > 0;
    const bool too_long = below ? !rate.glimpsed() || cost > 2 * kShortestSlice : cost > 2 * kTurn;
    if (launch.granule == Launch::kUndecided && too_long) {
      return {Verdict::Kind::kDecideGranule};
    }
    const uint64_t piece = launch.sliceable() ? launch.granule : launch.items;
    // A doubtful cost is enough to size a slice by, but not to keep work out of every gap.
    self_.need = std::min(cost, std::max(kShortestSlice, rate.known() ? rate.cautious(piece) : 0));
    self_.need = std::max(self_.need, frames_.commitment());
    floor_.accrue(now, elapsed, below ? order.floor : 0, self_.need);
    self_.starved_since = floor_.starved_since();
    if (self_.starved_since == 0 && now >= launch.deadline - kUrgent) {
      self_.starved_since = launch.deadline - kUrgent;
    }
    return follow(launch, now);
  }

  self_.starved_since = 0;
  const Ns bound = rivals_.company() || order.limit > 0 ? kLooseBound : kLoneBound;
  if (managed_ && order.exempt == 0 && flight_.tickets() >= 2 && flight_.queued() > bound &&
      launch.deadline == kForever && !may_queue(launch, now)) {
    return wait_for_own(launch, now);
  }
  return go(launch, launch.items, now);
}

Verdict Arbiter::follow(const Launch& launch, Ns now) {
  const uint64_t lease = board_.lease();
  const bool flying = flight_.tickets() != 0;
  const bool stalled = flying && (stall_passes_ != 0 || now >= stalls_at(launch));
  const Window window = rivals_.window(self_, self_, now);
  const Ns backlog = stalled ? 0 : std::max<Ns>(0, flight_.end(now) - now);

  self_.waiting = true;
  if (!window.admits(self_.need)) {
    if (window.opens == 0 && launch.whole != Whole::kNoReason) {
      whole_ = launch.whole;
      whole_at_ = now;
    }
    // Nobody announces the end of a long wait that only seems near, so look less and less often.
    const Ns patience = window.paced || self_.order.cycle_ns > 0
                            ? 0
                            : std::min((now - flight_.end(now)) / 8, 10 * kMs);
    const Ns cycle = self_.order.cycle_ns;
    const Ns retry = cycle > 0 ? now - now % cycle + cycle : now + kLongestSleep;
    yielding_ = true;
    return hold(std::max(window.opens != 0 ? window.opens : retry, now + patience), now);
  }
  if (const Ns until = wait_for_turn(lease, now)) return hold(until, now);

  uint64_t items = launch.items;
  if (!stalled || !may_queue(launch, now)) {
    items = fit(launch, window, backlog);
    const bool guess = !costs_[launch.key].known();
    if (flying && (items != launch.items || guess || flight_.queued() > kTightBound ||
                   flight_.oldest().guessed)) {
      // A slice waits for the one before, whose time then sizes it.
      return wait_for_own(launch, now);
    }
    if (items == 0) return wait(now + backlog, now);
  } else if (launch.sliceable() && flight_.tickets() < 4) {
    // The driver may only be compiling, so give it a few stalls before the rest goes whole.
    items = std::max(fit(launch, window, 0), launch.granule);
  }

  if (Board::holder(lease) != board_.seat || self_.busy_until <= now) {
    // Claim first, so that whoever sees the lease taken also sees that it is in use.
    store(board_.own().follows, 1);
    store(board_.own().busy_until, std::max(self_.busy_until, now + kShortGrace));
    if (!board_.take(lease)) return wait(now, now);
  }
  self_.waiting = false;
  return go(launch, items, now);
}

// How many items to launch behind `backlog`; 0 if the backlog has to end first.
uint64_t Arbiter::fit(const Launch& launch, const Window& window, Ns backlog) {
  const Rate& rate = costs_[launch.key];
  if (!rate.known() && !launch.sliceable()) return launch.items;
  if (!rate.glimpsed()) return launch.granule;
  const Ns cost = rate.cautious(launch.items);
  Ns room = window.length - backlog;
  if (self_.starved_since != 0) room = window.forced ? floor_.credit() : std::min(room, kTurn);
  if (!launch.sliceable() || self_.need >= cost) {
    return window.forced || cost <= window.stretch - backlog ? launch.items : 0;
  }

  const bool below = window.length != kForever && !window.forced;
  const Ns longest = below ? kLongestSlice : kTurn;
  if (cost <= std::min(room, longest + longest / 2)) return launch.items;
  // Aim short of the end of a long gap, and let a small last slice take up the error.
  const Ns aim =
      below && room > kBurst ? std::min(room - room / 6, longest) : std::min(room, longest);
  if (backlog > 0 && aim < self_.need) return 0;
  const uint64_t granules = rate.items_within(std::max(aim, self_.need)) / launch.granule;
  const uint64_t items = std::max<uint64_t>(granules, 1) * launch.granule;
  return items + launch.granule > launch.items ? launch.items : items;
}

// When to look again, or 0 if it is this seat's turn.
Ns Arbiter::wait_for_turn(uint64_t lease, Ns now) {
  const Rival* next = rivals_.next(self_, now);
  const bool holder = Board::holder(lease) == board_.seat && self_.busy_until > now;
  if (next != nullptr && (holder ? should_yield(*next) : Rivals::precedes(*next, self_))) {
    yielding_ = true;
    const Rival* other = rivals_.find(Board::holder(lease));
    const bool taken = other != nullptr && other->follows && other->busy_until > now;
    if (!taken && flight_.tickets() == 0) summons_ = next->seat;
    return now + kLongestSleep;
  }
  const Rival* other = rivals_.find(Board::holder(lease));
  if (other == nullptr || !other->follows) return 0;
  // A long kernel is not started the moment that somebody with a better claim draws breath.
  const Ns courtesy = Rivals::precedes(*other, self_) ? std::min(self_.need / 50, 4 * kMs) : 0;
  const Ns free_at = other->busy_until + courtesy;
  if (free_at <= now) return 0;
  yielding_ = true;
  return std::max(free_at, now + std::min((now - flight_.end(now)) / 8, 2 * kMs));
}

bool Arbiter::should_yield(const Rival& to) const {
  Rival favoured = self_;
  favoured.served -= scale(kTurn / 2, 1 / self_.order.weight);
  return Rivals::precedes(to, favoured);
}

Ns Arbiter::stalls_at(const Launch& launch) const {
  const Ns estimate = flight_.oldest().estimate;
  return std::max(flight_.oldest_start() + 3 * estimate, stalled_at_) +
         (launch.impatient ? kMs : kStall);
}

// Its end rings the bell. In case the driver is slow to report that, look again once it is overdue.
Verdict Arbiter::wait_for_own(const Launch& launch, Ns now) const {
  const Ns expected = flight_.oldest_start() + flight_.oldest().estimate;
  const Ns slack = std::max({kTightBound, flight_.oldest().estimate / 2, (now - expected) / 2});
  return wait(std::min(stalls_at(launch), std::max(expected, now) + slack), now);
}

// Whether to add to work in flight that the launch would otherwise wait for. Each stall lets the
// flight double, so that a chain of dependent work gets through and a slow kernel lets little in.
bool Arbiter::may_queue(const Launch& launch, Ns now) {
  if (now >= stalls_at(launch)) {
    stalled_at_ = now;
    stall_passes_ = flight_.tickets();
  }
  return stall_passes_ != 0;
}

Verdict Arbiter::hold(Ns until, Ns now) {
  held_at_ = holding_since_ = now;
  return wait(until, now);
}

Verdict Arbiter::go(const Launch& launch, uint64_t items, Ns now) {
  Rate& rate = costs_[launch.key];
  const Ns estimate = rate.typical(items);
  const bool slice = launch.sliced || items != launch.items;
  const bool from_floor = self_.follows && self_.starved_since != 0;
  if (flight_.tickets() == 0) occupied_mark_ = rivals_.occupied();

  Batch& batch = flight_.add({launch.key, items, estimate}, now);
  frames_.launch(estimate, now);
  batch.frame = frames_.number(now);
  batch.guessed = !rate.known();
  batch.from_floor = from_floor;
  batch.slice = slice && !(launch.sliced && rate.slicing_is_futile());
  if (slice && !launch.sliced) rate.begin_slices(launch.items);
  // The time of a tiny slice is mostly the latency of its launch.
  batch.teaches = !slice || batch.guessed || estimate > 2 * kShortestSlice;
  charge(estimate, from_floor);
  slices_ += slice ? 1 : 0;
  aside_ = false;

  const Ns sparse = batch.frame != 0 ? kFrameBatch : kSparseBatch;
  const Ns loose = timing_ == Timing::kReported ? kLooseBatch : sparse;
  const Ns batch_length = self_.follows || rivals_.below() ? kTightBatch : loose;
  // Stamps time one launch and not a batch, so a cheap one that grows would go unnoticed.
  const bool wanted = timing_ == Timing::kPredicted || (stamped() && rate.overdue());
  Ticket ticket = 0;
  if (batch.guessed || slice || doubtful_ || wanted || flight_.unsampled() >= batch_length) {
    ticket = flight_.close();
    doubtful_ = false;
    if (stall_passes_ != 0) --stall_passes_;
  }
  return {Verdict::Kind::kGo, items, ticket, 0};
}

Ns Arbiter::settle(Ns now, bool surely) {
  const Ns presumed = flight_.settle(now, surely);
  busy_ns_ += presumed;
  occupied_ns_ += presumed;
  return presumed;
}

void Arbiter::charge(Ns used, bool from_floor) {
  limit_.charge(used);
  floor_.charge(used, from_floor);
  if (sharing_) share_.charge(used, self_.order.weight);
  self_.served = share_.served();
}

void Arbiter::reject(Ticket ticket, Ns now) {
  --launches_;
  if (const auto batch =
          flight_.land(ticket, flight_.tickets() > 1 ? flight_.oldest_start() : now)) {
    charge(-batch->last.estimate, batch->from_floor);
  }
  publish(now);
}

void Arbiter::complete(Ticket ticket, Ns now, bool blocked, std::optional<Span> span) {
  // A frame foretold to run periods from now has forerunners that run at the same phase.
  if (const Ns period = cadence_.period(); span && period > 0 && span->start > now + kMs) {
    const Ns shift = ((span->start - now - kMs) / period + 1) * period;
    span = {span->start - shift, span->end - shift, span->used};
  }
  const Ns previous_end = flight_.last_end();
  auto batch = flight_.land(ticket, span ? span->end : now);
  if (!batch) return;
  stall_passes_ = 0;
  blocked_ = blocked;
  aside_ = false;
  if (self_.follows || now >= next_look_) look_around(now);
  const Ns presumed = span ? note_span(*batch, *span, previous_end) : 0;
  const Ns took = span ? span->used : now - batch->start;
  const Ns mark = std::exchange(occupied_mark_, rivals_.occupied());
  // Others may have filled the time for which it waited on the device.
  const Ns waited = span ? std::max<Ns>(0, span->start - batch->start) : 0;
  const Ns overlap = std::clamp<Ns>(occupied_mark_ - mark - waited, 0, took);
  const bool first = !costs_[batch->last.key].glimpsed();
  const Ns used = batch->learn(costs_, took, overlap);
  busy_ns_ += presumed + used;
  occupied_ns_ += presumed + took;
  // A first launch may have spent its time in the driver's compiler.
  charge((first ? std::min(used, kStall) : used) - batch->estimate, batch->from_floor);
  hand_on(now);
}

// Feeds the cadence. Returns the time presumed for the batch's launches before the stamped one.
Ns Arbiter::note_span(Batch& batch, const Span& span, Ns previous_end) {
  const Ns presumed = std::min(batch.keep_last(), std::max<Ns>(0, span.start - previous_end));
  if (alone_) return presumed;  // only a sample of the frames is stamped
  const bool late = span.start - presumed - batch.start > kLateStart;
  const Ns start = late ? span.start - presumed : std::min(batch.start, span.start);
  cadence_.arrive(start, std::max<Ns>(0, start - previous_end), batch.frame);
  if (cadence_.new_interval() != 0) starts_late_ = late;
  return presumed;
}

void Arbiter::resume(Ns now, Ns waited, bool drained) {
  const Ns presumed = settle(now, drained);
  doubtful_ = doubtful_ || (presumed != 0 && waited > presumed + kLooseBatch);
  blocked_ = false;
  hand_on(now);
}

void Arbiter::restart(Ns now) {
  if (flight_.tickets() != 0) flight_.restart(now);
  publish(now);
}

void Arbiter::begin_present(Ns now) {
  presenting_ = true;
  if (!alone_) publish(now);
}

void Arbiter::present(Ns now) {
  if (const Ns interval = frames_.present(now)) board_.log_frame(interval);
  settle(now, false);
  if (std::exchange(presenting_, false) && flight_.tickets() == 0) {
    flight_.restart(std::max(now, flight_.last_end()));
  }
  if (now >= next_look_) look_around(now);
  hand_on(now);
}

Ns Arbiter::cap(Ns now) {
  end_hold(now);
  const Ns interval = managed_ && board_.in_force(now) ? self_.order.frame_ns : 0;
  const Ns until = frames_.capped_until(interval);
  if (until > now) return hold(until, now).until;
  frames_.release(now, interval);
  return 0;
}

void Arbiter::stand_aside(Ns now) {
  if (flight_.tickets() == 0 || !self_.follows || std::exchange(aside_, true)) return;
  publish(now);
  look_around(now);
  if (const Rival* next = rivals_.next(self_, now)) summons_ = next->seat;
}

Ns Arbiter::poll_at(Ns now) const {
  // Stamps keep. Ticking on through the gaps spares the application the call that would wake us.
  if (alone_ && stamped() && now - flight_.end(now) < kSecond) return now + kLongestSleep;
  if (flight_.tickets() == 0) return kForever;
  if (presenting_) return now + 5 * kMs;  // its end is collected
  const Batch& oldest = flight_.oldest();
  const Ns start = std::max(flight_.oldest_start(), deferred() ? cadence_.due() : 0);
  const Ns left = start + oldest.estimate - now;
  // Without stamps, work that ends early must be caught doing so, or its estimate never falls.
  Ns step = left > 0 ? left / (stamped() ? 1 : 2) : -left / 8;
  if (oldest.guessed) step = std::min(step, (now - start) / 4);
  return now + std::clamp(step, 40 * kUs, 5 * kMs);
}

void Arbiter::refresh(Ns now) {
  if (timing_ == Timing::kPredicted && flight_.tickets() != 0 &&
      now - flight_.oldest_start() > kAbandoned + 3 * flight_.oldest().estimate) {
    flight_.land(flight_.oldest().ticket, flight_.oldest_start());
  }
  look_around(now);
  publish(now);
}

// Publishes, and summons the next in line if this seat has just left the processor.
void Arbiter::hand_on(Ns now) {
  cadence_.expect(flight_.tickets() != 0 ? flight_.oldest().frame : frames_.number(now));
  const bool idle = managed_ && !presenting_ && (flight_.tickets() == 0 || deferred());
  if (idle && self_.follows) {
    if (next_look_ != now + kLookEvery) look_around(now);
    const Rival* next = rivals_.next(self_, now);
    yielding_ = next != nullptr && should_yield(*next);
  }
  publish(now);
  if (!idle || !(self_.follows || rivals_.below())) return;
  if (!yielding_ && (blocked_ || self_.waiting || !cadence_.leaves_gaps(grace()))) return;
  if (!self_.follows) look_around(now);
  if (const Rival* next = rivals_.next(self_, std::max(now, self_.busy_until))) {
    summons_ = next->seat;
  }
}

Ns Arbiter::grace() const {
  if (yielding_) return 0;
  const Ns usual = self_.follows ? kShortGrace : cadence_.grace();
  return blocked_ || polled_ ? std::max(usual, 2 * kShortGrace) : usual;
}

Ns Arbiter::busy_until(Ns now) const {
  if (aside_) return now;
  if (flight_.tickets() != 0 && !deferred()) return claim(flight_.oldest_start(), now);
  if (presenting_) return now + 10 * kMs;
  const Ns end = flight_.tickets() != 0 ? flight_.last_end() : flight_.end(now);
  return end == 0 ? 0 : end + grace();
}

// Whether the work in flight is a frame that will not run before it is due.
bool Arbiter::deferred() const {
  return starts_late_ && cadence_.frame_is_over() && flight_.tickets() != 0 &&
         cadence_.due() > flight_.oldest_start();
}

Ns Arbiter::claim(Ns start, Ns now) const {
  // Work that overruns by far is probably waiting for something, and others may as well run.
  const Batch& oldest = flight_.oldest();
  const Ns overrun = oldest.guessed ? 2 * kStall : std::max(2 * oldest.estimate, 10 * kMs);
  const Ns given_up = start + oldest.estimate + overrun;
  return std::min(given_up > now ? given_up + flight_.queued() : given_up, now + kLongestClaim);
}

void Arbiter::publish(Ns now) {
  self_.busy_until = busy_until(now);
  self_.due = cadence_.due();
  self_.period = cadence_.period();
  const bool waits = deferred();
  self_.pending_until = waits ? claim(self_.due, now) : 0;
  Seat& seat = board_.own();
  store(seat.launches, launches_);
  store(seat.slices, slices_);
  store(seat.busy_ns, busy_ns_);
  store(seat.occupied_ns, occupied_ns_);
  store(seat.held_ns, held_ns_);
  store(seat.running_since, flight_.tickets() != 0 && !waits ? flight_.oldest_start() : 0);
  store(seat.due, self_.due);
  store(seat.period, self_.period);
  store(seat.pending_until, self_.pending_until);
  store(seat.need, self_.need);
  store(seat.starved_since, self_.starved_since);
  store(seat.served, self_.served);
  store(seat.follows, self_.follows);
  store(seat.whole, now - whole_at_ < 2 * kSecond ? whole_ : Whole::kNoReason);
  store(seat.busy_until, self_.busy_until);
  store(seat.waiting_until, self_.waiting ? accrued_at_ + 4 * kLongestSleep : 0);
}

}  // namespace pacue
