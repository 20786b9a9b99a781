// Records a tape again, a part at a time, into command buffers of the layer's own.
#pragma once

#include <deque>

#include "tape.h"

namespace pacue::vk {

// One queue's. The application already keeps two threads from using a queue at once.
// These throw if the driver has no memory.
class OwnBuffers {
 public:
  OwnBuffers(const Device& device, uint32_t family) : device_(device), family_(family) {}

  VkCommandBuffer begin();
  void end(VkCommandBuffer buffer) const;
  // For the next submission. Once it is signalled, every buffer begun so far is free again.
  VkFence fence();
  // That submission has gone.
  void fence_submitted();
  // The device is about to be destroyed.
  void close();

 private:
  struct Sent {
    VkFence fence;
    std::vector<VkCommandBuffer> buffers;
  };
  void reclaim();

  const Device& device_;
  const uint32_t family_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<VkCommandBuffer> spare_;
  std::vector<VkCommandBuffer> unfenced_;
  std::vector<VkFence> spare_fences_;
  std::deque<Sent> sent_;
};

// Some of a dispatch's work-groups, counted along x, then y, then z.
struct Slice {
  VkPipeline twin = VK_NULL_HANDLE;
  uint64_t first = 0;
  uint64_t end = 0;
};

// Goes through a tape once. Each part starts by binding what was bound where the last one ended.
class Replay {
 public:
  Replay(const Device& device, const Tape& tape) : device_(device), tape_(tape) {}

  // Up to and including this step; if it is the last, to the end of the tape.
  void record(VkCommandBuffer into, size_t step);
  // The same, with only a slice of that step.
  void record(VkCommandBuffer into, size_t step, const Slice& slice);

 private:
  void restore(VkCommandBuffer into);
  void play_until(VkCommandBuffer into, size_t end);
  size_t end_of(size_t step) const;

  const Device& device_;
  const Tape& tape_;
  size_t next_ = 0;
  std::vector<const Command*> bound_;
};

}  // namespace pacue::vk
