// The three accounts that a seat's device time is charged to.
#pragma once

#include <algorithm>

#include "clock.h"

namespace pacue {

// How long a seat keeps the processor before one of its own level takes a turn.
constexpr Ns kTurn = 20 * kMs;

// Keeps a seat to its `limit`. Work is paid for as it is launched, and the debt is then waited off.
class Limit {
 public:
  void accrue(Ns elapsed, double limit) {
    credit_ = limit > 0 ? std::min(2 * kBurst, credit_ + scale(elapsed, limit)) : 0;
    // Rest until a whole burst is earned: waking a processor for each short kernel wastes time.
    resting_ = limit > 0 && credit_ < (resting_ ? scale(kBurst, limit) : 0);
  }
  void charge(Ns used) { credit_ -= used; }
  // How long the seat must still rest.
  Ns rest(double limit) const {
    return resting_ ? std::max(kUs, kBurst - scale(credit_, 1 / limit)) : 0;
  }

 private:
  static constexpr Ns kBurst = 10 * kMs;
  Ns credit_ = 0;
  bool resting_ = false;
};

// Keeps a held seat from starving. Time is saved up before it is spent, so even a kernel that
// lasts seconds stays within the floor.
class Floor {
 public:
  // `need` is the smallest piece of the work that waits.
  void accrue(Ns now, Ns elapsed, double floor, Ns need) {
    const Ns enough = std::max(kBurst, need);
    credit_ = floor > 0 ? std::min(2 * enough, credit_ + scale(elapsed, floor)) : 0;
    if (credit_ <= 0 || credit_ < need) {
      starved_since_ = 0;
    } else if (starved_since_ == 0 && credit_ >= enough) {
      starved_since_ = now;
    }
  }
  // Time from the floor itself can run into debt, within reason. Any other time just counts
  // towards the floor.
  void charge(Ns used, bool from_floor) {
    if (from_floor) {
      credit_ = std::max(-kDeepestDebt, credit_ - used);
    } else if (used > 0) {
      credit_ = std::max(std::min<Ns>(credit_, 0), credit_ - used);
    }
  }
  Ns credit() const { return credit_; }
  Ns starved_since() const { return starved_since_; }

 private:
  static constexpr Ns kBurst = 10 * kMs;
  static constexpr Ns kDeepestDebt = 50 * kMs;
  Ns credit_ = 0;
  Ns starved_since_ = 0;
};

// Deficit round robin within a level: the seat served least, for its weight, goes next.
class Share {
 public:
  // Joining a level brings neither credit nor debt with it.
  void join(Ns least_served) { served_ = least_served; }
  // Time left unused is not saved up, and no lead is big enough to stall anyone for long.
  void bound(Ns least_served, bool was_idle, double weight) {
    const Ns lag = scale(was_idle ? kTurn : kWidestGap, 1 / weight);
    served_ = std::clamp(served_, least_served - lag, least_served + scale(kWidestGap, 8 / weight));
  }
  void charge(Ns used, double weight) { served_ += scale(used, 1 / weight); }
  Ns served() const { return served_; }

 private:
  static constexpr Ns kWidestGap = 500 * kMs;
  Ns served_ = 0;
};

}  // namespace pacue
