// Command queues: the gate of each, and the order of its commands.
#pragma once

#include <shared_mutex>

#include "gate.h"
#include "registry.h"

namespace pacue::cl {

struct Queue {
  Queue(Gate& its_gate, cl_device_id its_device) : gate(its_gate), device(its_device) {}

  // Held by each command as it is enqueued, so that none lands between another thread's slices.
  std::shared_lock<std::shared_timed_mutex> enqueuing();

  Gate& gate;
  cl_device_id device;
  std::shared_timed_mutex order;
  std::atomic<pthread_t> slicer{};  // the thread that holds `order` exclusively
};

// Null if the handle is not a queue. Good for as long as the application keeps its reference.
Queue* queue_of(cl_command_queue handle);

}  // namespace pacue::cl
