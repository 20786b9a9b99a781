// Events: how the gate learns that work has ended, and how a sliced launch stays one event.
#pragma once

#include "queues.h"

namespace pacue::cl {

// When what was ahead of a launch in its queue had ended; 0 until then.
using Start = std::shared_ptr<std::atomic<Ns>>;
// Just before a launch that has a ticket. Null unless a copy is ahead, whose time it must not pay.
Start watch_start(Queue& queue);

// Reports the ticket to the gate when `event` ends.
void watch(Queue& queue, Ticket ticket, Owned<cl_event> event, Start start);

// Makes `last` stand for a launch that began with `first`.
void join_events(Owned<cl_event> first, cl_event last);

// Whether enqueued work may be waiting for the calling thread: inside a callback, or while a user
// event is unset.
bool work_may_wait_for_caller();

}  // namespace pacue::cl
