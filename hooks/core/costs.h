// What launches cost, learned from earlier ones of the same kernel and size.
#pragma once

#include <array>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "clock.h"

namespace pacue {

// Nanoseconds per work-item, over the last few observations.
class Rate {
 public:
  // A first launch often includes the driver's compiler, so one observation proves nothing.
  bool known() const { return count_ >= 2; }
  bool glimpsed() const { return count_ >= 1; }
  // Whether it was last timed with the processor to itself.
  bool clean() const { return clean_; }

  Ns typical(uint64_t items) const;
  // For fitting work into a gap: high, but proof against one outlier.
  Ns cautious(uint64_t items) const { return time(cautious_, items); }
  // How many items can be expected to end within `length`.
  uint64_t items_within(Ns length) const;

  // Counts a launch, and says whether it is long since one was timed.
  bool overdue() { return ++untimed_ > 100; }

  // Starts from what is known of the same kernel at another size.
  void borrow(const Rate& other);
  void observe(Ns took, uint64_t items, bool clean);

  // Where each launch has a long latency, slices look slow, so they shrink and look slower still.
  // A launch's slices therefore get a few times what it takes whole, and then the rest goes whole.
  void note_whole() { whole_ = latest_; }
  void begin_slices(uint64_t items);
  void note_slice(Ns took);
  bool slicing_is_futile() const { return allowance_ < 0; }

 private:
  static Ns time(double rate, uint64_t items);

  std::array<double, 5> samples_{};
  size_t count_ = 0;
  size_t untimed_ = 0;
  double typical_ = 0;
  double cautious_ = 0;
  double latest_ = 0;
  double whole_ = 0;
  Ns allowance_ = 0;
  // Of the latest launch that was sliced, unless something has been observed since it began.
  uint64_t sliced_items_ = 0;
  Ns slices_took_ = 0;
  bool clean_ = false;
};

inline uint64_t mix(uint64_t digest, uint64_t value) {
  digest = (digest ^ value) * 0x9E3779B97F4A7C15ULL;
  return digest ^ digest >> 29U;
}

// A digest of those arguments of a launch that look like sizes, each to within a half or so.
// Addresses, seeds and floating-point numbers are too large to count.
class Sizes {
 public:
  // One argument, or a structure of them.
  void add(const void* bytes, size_t size);
  uint64_t digest() const { return digest_; }

 private:
  uint64_t digest_ = 0;
};

// The ways in which one kernel is launched, which may differ in cost.
class Variants {
 public:
  // What to give Costs::key as the kernel. Once there are many, all further ones share an estimate.
  uint64_t identify(uint64_t kernel, uint64_t variant);

 private:
  std::vector<uint64_t> known_;
};

class Costs {
 public:
  static constexpr uint64_t kSizes = 64;

  // Launches of one kernel whose sizes are within a factor of two share a rate.
  static uint64_t key(uint64_t kernel, uint64_t items) {
    return kernel * kSizes + static_cast<uint64_t>(__builtin_clzll(items | 1U));
  }

  // The reference lasts until the next call.
  Rate& operator[](uint64_t key) {
    if (last_ == nullptr || key != last_key_) last_ = &find(last_key_ = key);
    return *last_;
  }

 private:
  Rate& find(uint64_t key);

  uint64_t last_key_ = 0;
  Rate* last_ = nullptr;
  std::unordered_map<uint64_t, Rate> rates_;
};

}  // namespace pacue
