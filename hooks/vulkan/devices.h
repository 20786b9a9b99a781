// Describes physical devices.
#pragma once

#include "dispatch.h"

namespace pacue::vk {

// Whether the device has the extension of that name.
bool offers(const Instance& instance, VkPhysicalDevice device, const char* name);
Identity identify(const Instance& instance, VkPhysicalDevice device);

}  // namespace pacue::vk
