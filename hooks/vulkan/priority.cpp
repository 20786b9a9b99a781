#include "priority.h"

#include <algorithm>
#include <cstring>

#include "devices.h"

namespace pacue::vk {

LowPriority::LowPriority(const Instance& instance, VkPhysicalDevice device,
                         const VkDeviceCreateInfo& given)
    : info_(given),
      extensions_(given.ppEnabledExtensionNames,
                  given.ppEnabledExtensionNames + given.enabledExtensionCount) {
  constexpr auto kType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_EXT;
  if (placement("vulkan").skip || !placement("vulkan").background) return;
  const auto* first = given.pQueueCreateInfos;
  const auto* last = first + given.queueCreateInfoCount;
  if (std::any_of(first, last, [](auto& queue) { return find_in_chain(queue.pNext, kType); }))
    return;

  const auto enabled = [&](const char* name) {
    return std::any_of(extensions_.begin(), extensions_.end(),
                       [&](const char* other) { return strcmp(name, other) == 0; });
  };
  const std::array names{VK_KHR_GLOBAL_PRIORITY_EXTENSION_NAME,
                         VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME};
  if (std::none_of(names.begin(), names.end(), enabled)) {
    const auto* offered = std::find_if(names.begin(), names.end(), [&](const char* name) {
      return offers(instance, device, name);
    });
    if (offered == names.end()) return;
    extensions_.push_back(*offered);
  }

  queues_.assign(first, last);
  priorities_.reserve(queues_.size());
  for (VkDeviceQueueCreateInfo& queue : queues_) {
    priorities_.push_back({kType, queue.pNext, VK_QUEUE_GLOBAL_PRIORITY_LOW_EXT});
    queue.pNext = &priorities_.back();
  }
  info_.pQueueCreateInfos = queues_.data();
  info_.ppEnabledExtensionNames = extensions_.data();
  info_.enabledExtensionCount = extensions_.size();
}

}  // namespace pacue::vk
