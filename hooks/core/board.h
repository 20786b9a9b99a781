// One hook's view of a processor's shared memory.
#pragma once

#include <algorithm>
#include <iterator>

#include "clock.h"
#include "layout.h"

namespace pacue {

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
  const Activity* others;  // the same, unless this is a service
  uint32_t seat;

  Seat& own() const { return activity->seats[seat]; }

  // False once the manager has paused, died or stopped renewing its orders.
  bool in_force(Ns now) const {
    const Ns until = load(orders->valid_until);
    return until > now && until <= now + kSecond;
  }

  Order order(uint32_t index) const {
    // Field by field in effect: each is aligned, and no word spans two that must agree.
    using Word [[gnu::may_alias]] = uint64_t;
    const auto* from = reinterpret_cast<const Word*>(&orders->seats[index]);
    Order copy;
    auto* to = reinterpret_cast<Word*>(&copy);
    for (size_t i = 0; i < sizeof copy / sizeof(Word); ++i) {
      to[i] = __atomic_load_n(from + i, __ATOMIC_RELAXED);
    }
    return copy;
  }

  void log_frame(Ns interval, Ns end) const {
    FrameLog& log = activity->logs[seat];
    const uint32_t count = load(log.count);
    store(log.times[count % std::size(log.times)], std::min<Ns>(interval / kFrameUnit, UINT16_MAX));
    store(own().framed_at, end);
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
