#include "costs.h"

#include <algorithm>
#include <cstring>

namespace pacue {
namespace {

constexpr Ns kGuess = 25 * kMs;
constexpr size_t kMostRates = 16384;
constexpr size_t kMostVariants = 32;
constexpr size_t kBytesRead = 64;  // of a structure, whose sizes tend to come first
constexpr uint32_t kLargestSize = 1U << 24U;

}  // namespace

Ns Rate::time(double rate, uint64_t items) {
  return static_cast<Ns>(
      std::clamp(rate * static_cast<double>(items), double{kUs}, 3600 * double{kSecond}));
}

Ns Rate::typical(uint64_t items) const {
  if (known()) return time(typical_, items);
  return count_ == 0 ? kGuess : std::min(kGuess, time(typical_, items));
}

uint64_t Rate::items_within(Ns length) const {
  // The cost can vary across a launch's range, and then the latest slice is the best guide.
  const double rate = std::max({cautious_, latest_, 1e-6});
  return static_cast<uint64_t>(static_cast<double>(length) / rate);
}

void Rate::borrow(const Rate& other) {
  samples_[0] = typical_ = cautious_ = latest_ = other.typical_;
  whole_ = other.whole_;
  count_ = 1;
}

void Rate::begin_slices(uint64_t items) {
  // Tiny slices teach nothing, so a timing that included the driver's compiler would keep them tiny
  // for good. But the last launch would have taken no longer whole than its slices did together.
  if (sliced_items_ != 0 && slices_took_ > 0 && !slicing_is_futile()) {
    const double most = static_cast<double>(slices_took_) / static_cast<double>(sliced_items_);
    for (double& sample : samples_) sample = std::min(sample, most);
    for (double* rate : {&typical_, &cautious_, &latest_}) *rate = std::min(*rate, most);
  }
  sliced_items_ = items;
  slices_took_ = 0;
  allowance_ = whole_ > 0 ? 6 * time(whole_, items) + 100 * kMs : kForever;
}

void Rate::note_slice(Ns took) {
  allowance_ -= took;
  slices_took_ += took;
  if (!slicing_is_futile()) return;
  samples_.fill(typical_ = cautious_ = latest_ = whole_);
}

void Rate::observe(Ns took, uint64_t items, bool clean) {
  latest_ = static_cast<double>(took) / static_cast<double>(std::max<uint64_t>(items, 1));
  samples_[count_++ % samples_.size()] = latest_;
  clean_ = clean;
  untimed_ = 0;
  sliced_items_ = 0;
  auto sorted = samples_;
  const size_t size = std::min(count_, sorted.size());
  std::partial_sort(sorted.begin(), sorted.begin() + size, sorted.begin() + size);
  typical_ = sorted[(size - 1) / 2];
  cautious_ = sorted[size < 2 ? 0 : size - 2];
}

void Sizes::add(const void* bytes, size_t size) {
  std::array<uint32_t, kBytesRead / 4> words{};
  const size_t count = std::min(size, kBytesRead) / 4;
  memcpy(words.data(), bytes, count * 4);
  if (size == 8 && words[1] != 0) words = {};  // an address
  for (size_t index = 0; index < count; ++index) {
    const uint32_t word = words[index];
    uint32_t step = 0;
    if (word >= 4 && word < kLargestSize) {
      const auto top = static_cast<uint32_t>(31 - __builtin_clz(word));
      step = 2 * top + (word >> (top - 1) & 1U);
    }
    digest_ = mix(digest_, step + 1);
  }
}

uint64_t Variants::identify(uint64_t kernel, uint64_t variant) {
  if (std::find(known_.begin(), known_.end(), variant) == known_.end()) {
    if (known_.size() == kMostVariants) return kernel;
    known_.push_back(variant);
  }
  return mix(mix(0, kernel), variant);
}

Rate& Costs::find(uint64_t key) {
  if (const auto found = rates_.find(key); found != rates_.end()) return found->second;
  if (rates_.size() > kMostRates) rates_.clear();
  Rate& rate = rates_[key];
  // The largest size says most, since small launches are mostly latency.
  for (uint64_t size = 0; size < kSizes && !rate.glimpsed(); ++size) {
    const auto other = rates_.find(key - key % kSizes + size);
    if (other != rates_.end() && other->second.known()) rate.borrow(other->second);
  }
  return rate;
}

}  // namespace pacue
