// Sleeping on a word that other processes can ring.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

#include "clock.h"

namespace pacue {

// Returns at `until`, or as soon as `bell` is no longer `heard`. False if a signal came first.
inline bool sleep_on(const uint32_t& bell, uint32_t heard, Ns until) {
  const timespec deadline = to_timespec(until);
  const int before = errno;
  const long result = syscall(SYS_futex, &bell, FUTEX_WAIT_BITSET, heard, &deadline, nullptr,
                              FUTEX_BITSET_MATCH_ANY);
  return std::exchange(errno, before) != EINTR || result == 0;
}

inline void ring(uint32_t& bell) {
  __atomic_fetch_add(&bell, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &bell, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace pacue
