// The three accounts that a seat's device time is charged to.
#pragma once

#include <algorithm>
#include <utility>

#include "clock.h"

namespace pacue {

// Keeps a seat to its `limit`. Work is paid for as it is launched, and the debt is then waited off.
class Limit {
 public:
  void accrue(Ns elapsed, double limit, Ns longest_rest) {
    const Ns owed = std::max(credit_, -scale(longest_rest, limit));
    credit_ = limit > 0 ? std::min(2 * kLimitBurst, owed + scale(elapsed, limit)) : 0;
    // Rest until a whole burst is earned: waking a processor for each short kernel wastes time.
    resting_ = limit > 0 && credit_ < (resting_ ? scale(kLimitBurst, limit) : 0);
  }
  void charge(Ns used) { credit_ -= used; }
  // How long the seat must still rest.
  Ns rest(double limit) const {
    return resting_ ? std::max(kUs, kLimitBurst - scale(credit_, 1 / limit)) : 0;
  }

 private:
  Ns credit_ = 0;
  bool resting_ = false;
};

// Keeps a held seat from starving. Time is saved up before it is spent, so even a kernel that
// lasts seconds stays within the floor.
class Floor {
 public:
  // `need` is the smallest piece of the work that waits.
  void accrue(Ns now, Ns elapsed, double floor, Ns need, Ns burst) {
    const Ns enough = std::max(burst, need);
    credit_ = floor > 0
                  ? std::min(std::max(2 * enough, kFloorBurst), credit_ + scale(elapsed, floor))
                  : 0;
    savings_ = floor > 0 ? std::min(kFloorSavings, savings_ + scale(elapsed, floor)) : 0;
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
      credit_ = std::max(-kDeepestFloorDebt, credit_ - used);
      savings_ = std::max(-kDeepestFloorDebt, savings_ - used);
    } else if (used > 0) {
      credit_ = std::max(std::min<Ns>(credit_, 0), credit_ - used);
    }
  }
  // A rare kernel that fits no gap costs its frame whenever it runs. So it need not wait if the
  // floor went unused while the work before it filled gaps.
  void draw_savings(Ns need, Ns now) {
    if (starved_since_ != 0 || savings_ < need) return;
    credit_ = std::max(credit_, need);
    starved_since_ = now;
  }
  Ns credit() const { return credit_; }
  Ns starved_since() const { return starved_since_; }

 private:
  Ns credit_ = 0;
  Ns savings_ = 0;
  Ns starved_since_ = 0;
};

// Deficit round robin within a level: the seat served least, for its weight, goes next.
class Share {
 public:
  // Joining a level brings neither credit nor debt with it.
  void join(Ns least_served) { served_ = least_served; }
  // Time left unused is not saved up, and no lead is big enough to stall anyone for long.
  void bound(Ns least_served, double weight) {
    const Ns lag = scale(std::exchange(was_idle_, false) ? kTurn : kWidestLead, 1 / weight);
    served_ =
        std::clamp(served_, least_served - lag, least_served + scale(kWidestLead, 8 / weight));
  }
  void note_idleness() { was_idle_ = true; }
  void charge(Ns used, double weight) { served_ += scale(used, 1 / weight); }
  Ns served() const { return served_; }

 private:
  Ns served_ = 0;
  bool was_idle_ = false;
};

}  // namespace pacue
