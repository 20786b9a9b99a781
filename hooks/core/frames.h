// An application's presents: where it may be held, and its frame cap.
#pragma once

#include <algorithm>

#include "clock.h"

namespace pacue {

class Frames {
 public:
  // Returns the time since the present before, or 0.
  Ns present(Ns now) {
    if (began_at_ != 0) usual_cost_ = cost_;
    began_at_ = cost_ = 0;
    const Ns interval = count_++ != 0 ? now - presented_at_ : 0;
    presented_at_ = now;
    return interval;
  }
  // When a launch that arrives now must go. A frame is held before its first launch and not
  // afterwards, unless it lasts so long that it is no frame.
  Ns deadline(Ns now) const {
    if (number(now) == 0) return kForever;
    return began_at_ == 0 ? now + kLongestFrameHold : now;
  }
  void launch(Ns estimate, Ns now) {
    if (began_at_ == 0) began_at_ = now;
    cost_ += estimate;
  }
  // Of the frame being submitted; 0 if the application is not presenting.
  uint64_t number(Ns now) const {
    return began_at_ == 0 || now - began_at_ < kLongestFrame ? count_ : 0;
  }
  uint64_t count() const { return count_; }
  Ns began_at() const { return began_at_; }
  // What admitting the next launch commits the processor to.
  Ns commitment() const { return began_at_ == 0 ? usual_cost_ : 0; }

  // When the next frame may begin, under a cap of one in every `interval`.
  Ns capped_until(Ns interval) const { return interval > 0 ? released_at_ + interval : 0; }
  // A thread that wakes a little late does not slow the rate.
  void release(Ns now, Ns interval) {
    const Ns due = capped_until(interval);
    released_at_ = now >= due && now - due < interval / 2 ? due : now;
  }

 private:
  uint64_t count_ = 0;
  Ns presented_at_ = 0;
  Ns began_at_ = 0;
  Ns released_at_ = 0;
  Ns cost_ = 0;
  Ns usual_cost_ = 0;
};

}  // namespace pacue
