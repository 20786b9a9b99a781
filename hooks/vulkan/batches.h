// One call of vkQueueSubmit or vkQueueSubmit2, and the differences between their batches.
#pragma once

#include <algorithm>

#include "dispatch.h"

namespace pacue::vk {

template <typename Info>
struct Submission {
  VkResult (*entry)(VkQueue, uint32_t, const Info*, VkFence);
  VkQueue queue;
  const Info* batches;
  size_t count;
  VkFence fence;

  VkResult pass_on() const { return entry(queue, count, batches, fence); }
  Submission with(const std::vector<Info>& others, VkFence other_fence) const {
    return {entry, queue, others.data(), others.size(), other_fence};
  }
};

template <typename Info>
struct Version;

template <>
struct Version<VkSubmitInfo> {
  using Item = VkCommandBuffer;
  using Values = VkTimelineSemaphoreSubmitInfo;
  static constexpr auto kCount = &VkSubmitInfo::commandBufferCount;
  static constexpr auto kItems = &VkSubmitInfo::pCommandBuffers;
  static Item item(VkCommandBuffer buffer) { return buffer; }
  static VkCommandBuffer buffer(Item item) { return item; }
  static const Values* values(const VkSubmitInfo& info) {
    return find_in_chain<Values>(info.pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  }
  static bool waits_for_timeline(const VkSubmitInfo& info) {
    return values(info) != nullptr && values(info)->waitSemaphoreValueCount != 0;
  }
  // Whether it holds nothing but semaphores and command buffers.
  static bool is_plain(const VkSubmitInfo& info) {
    return info.pNext == nullptr || (info.pNext == values(info) && values(info)->pNext == nullptr);
  }
  // Takes the waits or the signals from a plain batch, which may then point to `room`.
  static void trim(VkSubmitInfo& info, bool waits, bool signals, Values& room) {
    if (info.pNext != nullptr) info.pNext = &(room = *values(info));
    if (!waits) info.waitSemaphoreCount = room.waitSemaphoreValueCount = 0;
    if (!signals) info.signalSemaphoreCount = room.signalSemaphoreValueCount = 0;
  }
};

template <>
struct Version<VkSubmitInfo2> {
  using Item = VkCommandBufferSubmitInfo;
  struct Values {};
  static constexpr auto kCount = &VkSubmitInfo2::commandBufferInfoCount;
  static constexpr auto kItems = &VkSubmitInfo2::pCommandBufferInfos;
  static Item item(VkCommandBuffer buffer) {
    return {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, buffer, 0};
  }
  static VkCommandBuffer buffer(const Item& item) { return item.commandBuffer; }
  static bool waits_for_timeline(const VkSubmitInfo2& info) {
    return std::any_of(info.pWaitSemaphoreInfos,
                       info.pWaitSemaphoreInfos + info.waitSemaphoreInfoCount,
                       [](const VkSemaphoreSubmitInfo& wait) { return wait.value != 0; });
  }
  static bool is_plain(const VkSubmitInfo2& info) {
    return info.pNext == nullptr && info.flags == 0 &&
           std::all_of(info.*kItems, info.*kItems + info.*kCount,
                       [](const Item& item) { return item.pNext == nullptr; });
  }
  static void trim(VkSubmitInfo2& info, bool waits, bool signals, Values&) {
    if (!waits) info.waitSemaphoreInfoCount = 0;
    if (!signals) info.signalSemaphoreInfoCount = 0;
  }
};

}  // namespace pacue::vk
