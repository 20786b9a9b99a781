#include "gate.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>

#include "futex.h"

namespace pacue {
namespace {

constexpr Ns kPollNap = 100 * kUs;
constexpr int kOftenLate = 8;

std::mutex creation;
std::atomic<Gate*> first_gate{nullptr};
std::atomic<int> blocked_threads{0};

}  // namespace

Gate::Gate(const Identity& device)
    : link_(device, *this), arbiter_(std::make_unique<Arbiter>(link_.board())) {}

template <typename Action>
void Gate::for_each(Action action) {
  for (Gate* gate = first_gate; gate != nullptr; gate = gate->next_) action(*gate);
}

Gate& Gate::create(const Identity& device) {
  auto* gate = new Gate(device);
  {
    const std::lock_guard lock(creation);
    if (first_gate == nullptr) watch_forks();
    gate->next_ = first_gate;
    first_gate = gate;
  }
  if (!gate->started_.exchange(true)) gate->link_.start();
  return *gate;
}

void Gate::watch_forks() {
  pthread_atfork(
      [] {
        creation.lock();
        for_each([](Gate& gate) { gate.mutex_.lock(); });
      },
      [] {
        for_each([](Gate& gate) { gate.mutex_.unlock(); });
        creation.unlock();
      },
      [] {
        blocked_threads = 0;
        for_each([](Gate& gate) {
          // The parent's markers belong to a driver whose threads are gone: leave them alone.
          new (&gate.markers_) decltype(gate.markers_);
          gate.link_.forget();
          gate.arbiter_ = std::make_unique<Arbiter>(gate.link_.board());
          gate.sleepers_ = 0;
          gate.started_ = false;
          gate.mutex_.unlock();
        });
        creation.unlock();
      });
}

void Gate::unlock_and_ring(bool own) {
  const Board& board = link_.board();
  const uint32_t summoned = arbiter_->take_summons();
  uint32_t* own_bell = own && sleepers_ != 0 ? &board.own().bell : nullptr;
  mutex_.unlock();
  if (summoned != kNobody) ring(board.activity->seats[summoned].bell);
  if (own_bell != nullptr) ring(*own_bell);
}

Verdict Gate::admit(const Launch& launch, bool arriving) {
  if (!started_.load(std::memory_order_relaxed) && !started_.exchange(true)) link_.start();
  std::unique_lock lock(mutex_);
  for (;;) {
    // Listen before looking, so that a ring in between is not missed.
    uint32_t& bell = link_.board().own().bell;
    const uint32_t heard = load(bell);
    const Ns time = now();
    if (std::exchange(arriving, false)) arbiter_->arrive(time);
    const Verdict verdict = arbiter_->ask(launch, time);
    if (verdict.kind != Verdict::Kind::kWait) return verdict;

    const bool polls = late_reports_ >= kOftenLate && !markers_.empty();
    ++sleepers_;
    lock.release();
    unlock_and_ring(false);
    sleep_on(bell, heard, polls ? std::min(verdict.until, time + kPollNap) : verdict.until);
    collect();
    lock = std::unique_lock(mutex_);
    --sleepers_;
  }
}

void Gate::track(Ticket ticket, std::shared_ptr<Marker> marker) {
  const std::lock_guard lock(mutex_);
  markers_.emplace_back(ticket, std::move(marker));
}

void Gate::reject(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  arbiter_->reject(ticket, now());
}

void Gate::complete(Ticket ticket) {
  const bool late = !land(ticket) && now() - collected_at_ > kPollNap;
  late_reports_ = std::clamp(late_reports_ + (late ? 1 : -1), 0, 2 * kOftenLate);
}

// False if the ticket was already known to have ended.
bool Gate::land(Ticket ticket) {
  std::shared_ptr<Marker> spent;  // released after the lock
  mutex_.lock();
  const auto found = std::find_if(markers_.begin(), markers_.end(),
                                  [&](const auto& entry) { return entry.first == ticket; });
  if (found != markers_.end()) {
    spent = std::move(found->second);
    markers_.erase(found);
    arbiter_->complete(ticket, now(), blocked_threads != 0);
  }
  unlock_and_ring(spent != nullptr);
  return spent != nullptr;
}

// Completes the tickets whose end has not been reported yet.
void Gate::collect() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (markers_.empty()) return;
    const auto [ticket, marker] = markers_.front();
    lock.unlock();
    if (!marker->ended()) return;
    if (land(ticket)) collected_at_ = now();
  }
}

Gate::Blocked::Blocked(const Gate* drains) : drains_(drains), since_(now()) { ++blocked_threads; }

Gate::Blocked::~Blocked() {
  for_each([&](Gate& gate) {
    gate.collect();
    gate.mutex_.lock();
    const Ns time = now();
    gate.arbiter_->resume(time, time - since_, &gate == drains_);
    gate.unlock_and_ring(false);
  });
  --blocked_threads;
}

void Gate::polled(bool ended) {
  bool held = false;
  for_each([&](Gate& gate) {
    if (ended) return gate.collect();
    const std::lock_guard lock(gate.mutex_);
    gate.arbiter_->polled();
    held = held || gate.arbiter_->held(now());
  });
  if (held) nap(kPollNap);
}

void Gate::unblocked() {
  for_each([](Gate& gate) {
    const std::lock_guard lock(gate.mutex_);
    gate.arbiter_->restart(now());
  });
}

void Gate::lock_board() {
  mutex_.lock();
  if (sleepers_ != 0) ring(link_.board().own().bell);
}

void Gate::unlock_board() {
  arbiter_->refresh(now());
  mutex_.unlock();
}

}  // namespace pacue
