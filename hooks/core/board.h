// One hook's view of a processor's shared memory.
#pragma once

#include <algorithm>
#include <iterator>

#include "clock.h"
#include "layout.h"

namespace pacue {

// A hook claims at most this far ahead, so a dead or stopped one loses its claims by itself.
constexpr Ns kLongestClaim = 500 * kMs;
// Claims beyond this are garbage. The difference allows for a reader that was descheduled.
constexpr Ns kTrust = kLongestClaim + 100 * kMs;

template <typename T>
T load(const T& field) {
  T value;
  __atomic_load(&field, &value, __ATOMIC_ACQUIRE);
  return value;
}

template <typename T, typename V>
void store(T& field, V value) {
  T converted = static_cast<T>(value);
  __atomic_store(&field, &converted, __ATOMIC_RELEASE);
}

struct Board {
  const Orders* orders;
  Activity* activity;
  uint32_t seat;

  Seat& own() const { return activity->seats[seat]; }

  // False once the manager has paused, died or stopped renewing its orders.
  bool in_force(Ns now) const {
    const Ns until = load(orders->valid_until);
    return until > now && until <= now + kSecond;
  }

  Order order(uint32_t index) const {
    const Order& from = orders->seats[index];
    return {load(from.app),     load(from.level),   load(from.exempt), load(from.cuts_graphs),
            load(from.weight),  load(from.limit),   load(from.floor),  load(from.cycle_ns),
            load(from.open_ns), load(from.frame_ns)};
  }

  void log_frame(Ns interval) const {
    FrameLog& log = activity->logs[seat];
    const uint32_t count = load(log.count);
    store(log.times[count % std::size(log.times)], std::min<Ns>(interval / kFrameUnit, UINT16_MAX));
    store(log.count, count + 1);
  }

  // The lease names its last taker, and lasts only while that seat says that it is busy.
  // A count in its upper half makes each taking distinct.
  uint64_t lease() const { return load(activity->lease); }
  static uint32_t holder(uint64_t lease) { return static_cast<uint32_t>(lease); }
  bool take(uint64_t seen) const {
    const uint64_t mine = (((seen >> 32U) + 1) << 32U) | seat;
    return __atomic_compare_exchange_n(&activity->lease, &seen, mine, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
  }
};

}  // namespace pacue
