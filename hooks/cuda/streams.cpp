#include "streams.h"

#include <algorithm>
#include <utility>

namespace pacue::cuda {
namespace {

constexpr size_t kMostStreams = 1024;
constexpr std::chrono::milliseconds kLongestWait{50};

// Work on the shared stream is ordered against that on the others.
bool ordered(uintptr_t one, uintptr_t other) {
  return one == other || one == kSharedStream || other == kSharedStream;
}

}  // namespace

Streams::Turn::Turn(Streams& streams, uintptr_t stream, bool is_launch)
    : streams_(streams), stream_(stream) {
  std::unique_lock lock(streams.mutex_);
  streams.turn_ended_.wait(lock, [&] {
    return std::none_of(streams.turns_.begin(), streams.turns_.end(),
                        [&](const Turn* other) { return other->alone_ && meets(*other); });
  });
  if (streams.commands_.size() > kMostStreams) streams.commands_.clear();
  Commands& commands = streams.commands_[stream];
  commands = {++streams.count_, commands.copied || !is_launch};
  streams.turns_.push_back(this);
}

Streams::Turn::~Turn() {
  const std::lock_guard lock(streams_.mutex_);
  streams_.turns_.erase(std::find(streams_.turns_.begin(), streams_.turns_.end(), this));
  streams_.turn_ended_.notify_all();
}

bool Streams::Turn::meets(const Turn& other) const {
  return &other != this && ordered(stream_, other.stream_);
}

bool Streams::Turn::take_alone() {
  std::unique_lock lock(streams_.mutex_);
  const auto others = [&](bool only_alone) {
    return std::any_of(streams_.turns_.begin(), streams_.turns_.end(), [&](const Turn* other) {
      return meets(*other) && (other->alone_ || !only_alone);
    });
  };
  if (others(true)) return false;
  alone_ = true;
  // The other may be blocked until this thread has launched.
  alone_ = streams_.turn_ended_.wait_until(lock, std::chrono::system_clock::now() + kLongestWait,
                                           [&] { return !others(false); });
  if (!alone_) streams_.turn_ended_.notify_all();
  return alone_;
}

bool Streams::take_copied(uintptr_t stream) {
  const std::lock_guard lock(mutex_);
  return std::exchange(commands_[stream].copied, false);
}

uint64_t Streams::pending(uintptr_t stream) {
  const std::lock_guard lock(mutex_);
  uint64_t last = 0;
  for (const auto& [name, commands] : commands_) {
    if (ordered(name, stream)) last = std::max(last, commands.last);
  }
  return last;
}

void Streams::drained(uintptr_t stream, uint64_t token) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, commands] : commands_) {
    if (ordered(name, stream) && commands.last <= token) commands.last = 0;
  }
}

bool Streams::capture(uintptr_t stream, bool began) {
  const std::lock_guard lock(mutex_);
  capturing_ = true;
  return captures_.try_emplace(stream, Capture{now(), began}).second;
}

void Streams::end_capture(uintptr_t stream) {
  if (!capturing_) return;
  const std::lock_guard lock(mutex_);
  captures_.erase(stream);
  capturing_ = std::any_of(captures_.begin(), captures_.end(),
                           [](const auto& entry) { return entry.second.began; });
  if (!capturing_) captures_.clear();
}

std::optional<Ns> Streams::captured_since(uintptr_t stream) {
  if (!capturing_) return {};
  const std::lock_guard lock(mutex_);
  std::optional<Ns> latest;
  for (const auto& [name, capture] : captures_) {
    if (stream == 0 || name == stream) latest = std::max(latest.value_or(0), capture.since);
  }
  return latest;
}

void Streams::clear() {
  const std::lock_guard lock(mutex_);
  commands_.clear();
  captures_.clear();
  capturing_ = false;
}

}  // namespace pacue::cuda
