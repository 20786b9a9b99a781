// How long each step took when it last ran by itself, so that short ones can go together.
#pragma once

#include <mutex>
#include <unordered_map>

#include "clock.h"

namespace pacue::vk {

class StepTimes {
 public:
  // kForever, if it has not been timed.
  Ns of(uint64_t step) {
    const std::lock_guard lock(mutex_);
    const auto found = times_.find(step);
    return found != times_.end() ? found->second : kForever;
  }

  void note(uint64_t step, Ns took) noexcept try {
    const std::lock_guard lock(mutex_);
    if (times_.size() > kMost) times_.clear();
    times_[step] = took;
  } catch (const std::exception&) {
    return;  // it goes by itself again
  }

 private:
  static constexpr size_t kMost = 16384;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Ns> times_;
};

}  // namespace pacue::vk
