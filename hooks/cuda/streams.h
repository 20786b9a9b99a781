// What the hook has seen go into a context's streams, each known by its name_of().
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "clock.h"
#include "driver.h"

namespace pacue::cuda {

// Its lock is never held across a call to the driver.
class Streams {
 public:
  // Held while a command is enqueued, so that none lands between another thread's parts of a graph.
  class Turn {
   public:
    // `is_launch` is false for copies and waits, whose time is no kernel's.
    Turn(Streams& streams, uintptr_t stream, bool is_launch);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();
    // Keeps other threads out until it ends. False if one is in and does not soon leave.
    bool take_alone();

   private:
    bool meets(const Turn& other) const;

    Streams& streams_;
    uintptr_t stream_;
    bool alone_ = false;
  };

  // Whether anything but launches has gone into the stream since this was last asked.
  bool take_copied(uintptr_t stream);

  // A wait for a stream, or with kSharedStream for the whole context, begins. Returns a token for
  // drained(), or 0 if the hook has seen nothing go in that it could be waiting for.
  uint64_t pending(uintptr_t stream);
  void drained(uintptr_t stream, uint64_t token);

  // Asking about a stream's events can invalidate its capture. It either `began` one, or joined one
  // by waiting for an event. Returns false if that was known.
  bool capture(uintptr_t stream, bool began);
  void end_capture(uintptr_t stream);
  bool any_capture() const { return capturing_; }
  // When the capture of that stream began; with 0, the latest of any stream.
  std::optional<Ns> captured_since(uintptr_t stream);

  void clear();

 private:
  struct Capture {
    Ns since;
    bool began;
  };
  struct Commands {
    uint64_t last = 0;  // the number of the latest that no wait has covered, or 0
    bool copied = false;
  };

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::vector<Turn*> turns_;
  std::unordered_map<uintptr_t, Commands> commands_;
  uint64_t count_ = 0;
  std::unordered_map<uintptr_t, Capture> captures_;
  std::atomic<bool> capturing_{false};
};

}  // namespace pacue::cuda
