// Asks the driver for queues that yield to other programs' queues.
#pragma once

#include "dispatch.h"

namespace pacue::vk {

// The application's request for a device, with a low global priority for each queue.
class LowPriority {
 public:
  LowPriority(const Instance& instance, VkPhysicalDevice device, const VkDeviceCreateInfo& given);
  LowPriority(const LowPriority&) = delete;
  LowPriority& operator=(const LowPriority&) = delete;

  // Null if the application may come to the front, chose a priority itself, or cannot have one.
  const VkDeviceCreateInfo* info() const { return queues_.empty() ? nullptr : &info_; }

 private:
  VkDeviceCreateInfo info_;
  std::vector<const char*> extensions_;
  std::vector<VkDeviceQueueCreateInfo> queues_;
  std::vector<VkDeviceQueueGlobalPriorityCreateInfoEXT> priorities_;
};

}  // namespace pacue::vk
