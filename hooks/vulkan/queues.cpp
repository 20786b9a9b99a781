#include "queues.h"

#include <algorithm>

#include "cutter.h"

namespace pacue::vk {
namespace {

constexpr uint64_t kMostInFrame = 64;

using Queues = Registry<VkQueue, Queue>;

void note_queue(const std::shared_ptr<Device>& device, VkQueue handle, uint32_t family) {
  const VkQueueFamilyProperties& kind = device->families[family];
  const bool shades = (kind.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) != 0;
  const std::lock_guard lock(device->mutex);
  if (handle == nullptr || !shades || kind.timestampValidBits == 0 || Queues::get().find(handle))
    return;
  device->queues.push_back(handle);
  Queues::get().add(handle, std::make_shared<Queue>(device, family));
}

void get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue* queue) noexcept {
  const auto device = Devices::get().find(key(handle));
  device->GetDeviceQueue(handle, family, index, queue);
  note_queue(device, *queue, family);
}

void get_queue2(VkDevice handle, const VkDeviceQueueInfo2* info, VkQueue* queue) noexcept {
  const auto device = Devices::get().find(key(handle));
  device->GetDeviceQueue2(handle, info, queue);
  if ((info->flags & VK_DEVICE_QUEUE_CREATE_PROTECTED_BIT) == 0)
    note_queue(device, *queue, info->queueFamilyIndex);
}

// These say something about every command buffer of their batch, so none can be added.
bool is_closed(const void* chain) {
  return find_in_chain(chain, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) != nullptr ||
         find_in_chain(chain, VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR) != nullptr;
}

// A frame's submissions are like those in the same places in the frame before. Others are like
// earlier ones with the same steps, and may be cut.
Launch describe(Queue& queue, const Workload& work) {
  Device& device = *queue.device;
  const uint64_t frame = device.presents;
  if (queue.frame.exchange(frame) != frame) queue.place_in_frame = 0;
  const uint64_t place = queue.place_in_frame++;
  const bool framed = frame != 0 && place < kMostInFrame;
  if (place >= kMostInFrame && !device.taping() && now() - device.presented_at > kSecond)
    device.set_taping(true);  // it has a window, but computes without drawing in it
  Launch launch;
  launch.items = framed ? 1 : work.items();
  launch.key = queue.key(framed ? place + 1 : work.kernel(), launch.items);
  launch.impatient = device.waits_for_timelines;
  if (!framed && device.taping()) launch.granule = Launch::kUndecided;
  return launch;
}

template <auto entry, typename Info>
VkResult submit(VkQueue handle, uint32_t count, const Info* batches, VkFence fence) try {
  using V = Version<Info>;
  Queue* queue = Queues::get().peek(handle);
  Device& device = queue != nullptr ? *queue->device : device_of(handle);
  const Submission<Info> whole{device.*entry, handle, batches, count, fence};

  Workload work;
  bool working = false;
  for (const Info* batch = batches; queue != nullptr && batch != batches + count; ++batch) {
    if (is_closed(batch->pNext)) return whole.pass_on();
    if (V::waits_for_timeline(*batch)) device.waits_for_timelines = true;
    working = working || batch->*V::kCount != 0;
    for (uint32_t index = 0; index < batch->*V::kCount; ++index) {
      const Tape* tape = tape_of(device, V::buffer((batch->*V::kItems)[index]));
      if (tape != nullptr) work.add(tape->workload());
    }
  }
  if (!working) return whole.pass_on();

  Gate& gate = queue->gate();
  gate.collect();
  Launch launch = describe(*queue, work);
  Verdict verdict = gate.admit(launch, true);
  if (verdict.kind == Verdict::Kind::kDecideGranule) {
    if (const auto result = submit_in_pieces(*queue, whole)) return *result;
    launch.granule = launch.items;
    launch.whole = Whole::kNotUnderstood;
    verdict = gate.admit(launch, false);
  }
  return queue->send(whole, verdict.ticket);
} catch (const std::exception&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

void note_window(Device& device) {
  device.presented_at = now();
  device.set_taping(false);
}

VkResult create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR* info,
                          const VkAllocationCallbacks* allocator,
                          VkSwapchainKHR* swapchain) noexcept {
  Device& device = device_of(handle);
  note_window(device);
  if (device.presents == 0) Gate::of(device.identity, Timing::kStamped).presented();
  return device.CreateSwapchainKHR(handle, info, allocator, swapchain);
}

VkResult present(VkQueue handle, const VkPresentInfoKHR* info) noexcept {
  Device& device = device_of(handle);
  Queue* queue = Queues::get().peek(handle);
  Gate& gate = queue != nullptr ? queue->gate() : Gate::of(device.identity, Timing::kStamped);
  if (device.identity.type == static_cast<uint32_t>(Kind::kCpu)) gate.begin_present();
  const VkResult result = device.QueuePresentKHR(handle, info);
  ++device.presents;
  note_window(device);
  gate.presented();
  return result;
}

}  // namespace

void close_queues(Device& device) {
  for (VkQueue handle : device.queues) {
    const auto queue = Queues::get().find(handle);
    queue->stamps->close();
    queue->buffers.close();
    Queues::get().remove(handle);
  }
}

std::vector<Replacement> queue_entries() {
  return {{"vkGetDeviceQueue", get_queue},
          {"vkGetDeviceQueue2", get_queue2},
          {"vkQueueSubmit", submit<&Device::QueueSubmit, VkSubmitInfo>},
          {"vkQueueSubmit2", submit<&Device::QueueSubmit2, VkSubmitInfo2>},
          {"vkQueueSubmit2KHR", submit<&Device::QueueSubmit2KHR, VkSubmitInfo2>},
          {"vkCreateSwapchainKHR", create_swapchain},
          {"vkQueuePresentKHR", present}};
}

}  // namespace pacue::vk
