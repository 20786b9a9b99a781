// Work that no hook saw launched. It is billed and held at the call that waits for it.
#pragma once

#include "gate.h"

namespace pacue {

class UnseenWork {
 public:
  // Just before the wait. The work is already running, so nothing holds it. Work from one `source`
  // shares an estimate.
  UnseenWork(Gate& gate, const void* source) : gate_(gate) {
    Launch launch;
    launch.key = Costs::key(reinterpret_cast<uintptr_t>(source), 1);
    launch.deadline = 0;
    ticket_ = gate.admit(launch, false).ticket;
  }

  Ns waited() const { return now() - began_; }
  void ended(Ns used) {
    const Ns end = now();
    if (ticket_ != 0) gate_.foretell(ticket_, {end - used, end, used});
  }
  // Returns when the application may launch again, which it is about to do unseen.
  void hold() {
    Launch next;  // never timed, so it always gets a ticket by which to withdraw it
    next.key = Costs::key(0, 1);
    gate_.reject(gate_.admit(next, true).ticket);
  }

 private:
  Gate& gate_;
  Ticket ticket_ = 0;
  Ns began_ = now();
};

}  // namespace pacue
