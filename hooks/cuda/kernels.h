// Tells launches of one function apart by their arguments, as matrix products of different depth.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "costs.h"
#include "driver.h"

namespace pacue::cuda {

struct Kernel {
  uintptr_t function = 0;
  uint64_t threads = 1;
  Stream stream = nullptr;
  void* const* arguments = nullptr;
  void* const* extra = nullptr;  // the other way to pass them, in one buffer
};

class Kernels {
 public:
  explicit Kernels(const Driver& driver) : driver_(driver) {}
  // The same for launches that are likely to cost the same for each thread.
  uint64_t identify(const Kernel& kernel);

 private:
  struct Layout {
    Driver::ArgumentInfo ask = nullptr;  // null if the driver does not tell
    std::vector<size_t> sizes;
    size_t last_offset = 0;
  };
  struct Function {
    Layout layout;
    Variants variants;
  };

  Layout read_layout(void* function) const;
  Function& function(uintptr_t handle, std::unique_lock<std::mutex>& lock);

  const Driver& driver_;
  std::mutex mutex_;  // not held across a call to the driver
  std::unordered_map<uintptr_t, Function> functions_;
};

}  // namespace pacue::cuda
