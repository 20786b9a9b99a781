// Decides when one seat's launches may go, from the board alone.
//
// Every hook on a processor runs the same rules, so no launch waits for the manager. The arbiter
// reads no clock, takes no lock and never sleeps; Gate does those, and tests run it in virtual
// time.
#pragma once

#include <utility>

#include "budget.h"
#include "cadence.h"
#include "flight.h"
#include "frames.h"
#include "rivals.h"

namespace pacue {

constexpr uint32_t kNobody = kSeats;

// How an API lets its hook learn that a ticket's work has ended.
enum class Timing {
  kReported,   // the driver calls back
  kPolled,     // the driver must be asked
  kStamped,    // the device writes down when the ticket's own launch ran
  kPredicted,  // the hook foretells that, unless the application never finishes the launch
};

struct Launch {
  static constexpr uint64_t kUndecided = 0;

  uint64_t key = 0;    // from Costs::key, for the whole launch
  uint64_t items = 1;  // work-items still to be launched
  // Slices are multiples of this many items; `items` or more means that it goes whole.
  // Finding out can be costly, so a hook may leave it kUndecided until it is asked.
  uint64_t granule = UINT64_MAX;
  Whole whole = Whole::kNoReason;
  bool sliced = false;  // a part has already gone
  // The work in flight may be waiting for this very thread, so wait for it only briefly.
  bool impatient = false;
  Ns deadline = kForever;  // from arrive(): it goes by then, whatever holds it

  bool sliceable() const { return granule != kUndecided && granule < items; }
};

struct Verdict {
  enum class Kind { kGo, kWait, kDecideGranule };
  Kind kind = Kind::kGo;
  uint64_t items = 0;  // kGo: how many
  Ticket ticket = 0;   // kGo: if not 0, report when they have ended
  Ns until = 0;        // kWait: ask again by then, or when the bell rings
};

class Arbiter {
 public:
  Arbiter(const Board& board, Timing timing) : board_(board), timing_(timing) {}

  // A launch reaches the hook. Then ask() until all its items have gone.
  // Returns its deadline.
  Ns arrive(Ns now);
  Verdict ask(const Launch& launch, Ns now);
  // The driver turned the launch down.
  void reject(Ticket ticket, Ns now);
  // A ticket's work has ended. While the application is `blocked` in a call that waits for it,
  // the processor is handed on only by resume().
  void complete(Ticket ticket, Ns now, bool blocked, std::optional<Span> span = {});
  // Such a call returned after `waited`; `drained` if it waited for everything in its queue.
  void resume(Ns now, Ns waited, bool drained);
  // The application polls for the end of its work, and so will notice it a little late.
  void polled() { polled_ = true; }
  // The work in flight was waiting for the application until now.
  void restart(Ns now);
  // A software device is busy with a present until present().
  void begin_present(Ns now);
  void present(Ns now);
  // When to ask again whether the frame cap lets the next frame begin; 0 if it does now.
  Ns cap(Ns now);
  // The application is held on another processor, and its work here may be waiting for that.
  void stand_aside(Ns now);
  // When to ask the driver again about the oldest ticket.
  Ns poll_at(Ns now) const;
  // Renews this seat's claims, and notices new orders or a new board.
  void refresh(Ns now);

  // Whose bell the last call wants rung, or kNobody.
  uint32_t take_summons() { return std::exchange(summons_, kNobody); }
  // Whether the last verdict was to wait for others, and not for its own work.
  bool holding() const { return holding_since_ != 0; }
  bool follows() const { return self_.follows; }
  // Whether others are keeping this seat waiting, or did a moment ago.
  bool held(Ns now) const { return now - held_at_ < 50 * kMs; }

 private:
  void look_around(Ns now);
  bool stamped() const { return timing_ >= Timing::kStamped; }
  Ns note_span(Batch& batch, const Span& span, Ns previous_end);
  bool deferred() const;
  Ns claim(Ns start, Ns now) const;
  void end_hold(Ns now);
  Verdict decide(const Launch& launch, Ns now);
  Verdict follow(const Launch& launch, Ns now);
  uint64_t fit(const Launch& launch, const Window& window, Ns backlog);
  Ns wait_for_turn(uint64_t lease, Ns now);
  bool should_yield(const Rival& to) const;
  Ns stalls_at(const Launch& launch) const;
  Verdict wait_for_own(const Launch& launch, Ns now) const;
  bool may_queue(const Launch& launch, Ns now);
  Verdict go(const Launch& launch, uint64_t items, Ns now);
  Verdict hold(Ns until, Ns now);
  Ns settle(Ns now, bool surely);
  void charge(Ns used, bool from_floor);
  void hand_on(Ns now);
  Ns busy_until(Ns now) const;
  Ns grace() const;
  void publish(Ns now);

  const Board& board_;
  const Timing timing_;
  Costs costs_;
  Frames frames_;
  Flight flight_;
  Cadence cadence_;
  Rivals rivals_;
  Limit limit_;
  Floor floor_;
  Share share_;

  Rival self_;  // as published
  bool managed_ = false;
  bool alone_ = false;
  bool sharing_ = false;
  bool was_idle_ = false;
  bool yielding_ = false;
  bool blocked_ = false;
  bool polled_ = false;
  bool doubtful_ = false;     // unticketed work took longer than estimated
  bool starts_late_ = false;  // frames wait on the device, as for vsync, before they run
  bool presenting_ = false;
  bool aside_ = false;
  Ns next_look_ = 0;
  Ns accrued_at_ = 0;
  Ns held_at_ = 0;
  Ns holding_since_ = 0;
  Ns stalled_at_ = 0;
  size_t stall_passes_ = 0;
  Ns occupied_mark_ = 0;
  uint32_t summons_ = kNobody;

  uint64_t launches_ = 0;
  uint64_t slices_ = 0;
  Ns busy_ns_ = 0;
  Ns occupied_ns_ = 0;
  Ns held_ns_ = 0;
  Whole whole_ = Whole::kNoReason;
  Ns whole_at_ = 0;
};

}  // namespace pacue
