// Time, as every process on a board reads it.
#pragma once

#include <cstdint>
#include <ctime>

#include "layout.h"

namespace pacue {

using Ns = int64_t;

constexpr Ns kUs = 1000;
constexpr Ns kMs = 1000 * kUs;
constexpr Ns kSecond = 1000 * kMs;

inline Ns now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline timespec to_timespec(Ns time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

inline void nap(Ns length) {
  const timespec time = to_timespec(length);
  nanosleep(&time, nullptr);
}

inline Ns scale(Ns time, double factor) {
  return static_cast<Ns>(static_cast<double>(time) * factor);
}

}  // namespace pacue
