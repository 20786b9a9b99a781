// Events: how the gate learns that work has ended, and how a sliced launch stays one event.
#pragma once

#include "queues.h"

namespace pacue::cl {

// Reports the ticket to the gate when `event` ends.
void watch(Queue& queue, Ticket ticket, Owned<cl_event> event);

// Makes `last` stand for a launch that began with `first`.
void join_events(Owned<cl_event> first, cl_event last);

// Whether enqueued work may be waiting for the calling thread: inside a callback, or while a user
// event is unset.
bool work_may_wait_for_caller();

}  // namespace pacue::cl
