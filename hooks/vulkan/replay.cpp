#include "replay.h"

#include <algorithm>

namespace pacue::vk {
namespace {

void must(VkResult result) {
  if (result != VK_SUCCESS) throw std::bad_alloc();
}

// A run of work-groups is at most five boxes: a row's end, rows, planes, rows and a row's start.
void dispatch_groups(const Device& device, VkCommandBuffer into, const Step& step,
                     const Slice& slice) {
  const uint64_t row = step.grid[0];
  const uint64_t plane = row * step.grid[1];
  for (uint64_t at = slice.first; at < slice.end;) {
    const uint64_t left = slice.end - at;
    const std::array<uint64_t, 3> from{at % row, at % plane / row, at / plane};
    std::array<uint64_t, 3> box{std::min(left, row - from[0]), 1, 1};
    if (box[0] == row) box[1] = std::min(left / row, step.grid[1] - from[1]);
    if (box[0] * box[1] == plane) box[2] = left / plane;
    if (at != 0) {
      // The work-groups need no barrier between them, but checking tools cannot know that.
      constexpr VkAccessFlags kAny = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
      constexpr auto kStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
      const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kAny, kAny};
      device.CmdPipelineBarrier(into, kStage, kStage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
    }
    device.CmdDispatchBase(into, step.base[0] + from[0], step.base[1] + from[1],
                           step.base[2] + from[2], box[0], box[1], box[2]);
    at += box[0] * box[1] * box[2];
  }
}

}  // namespace

VkCommandBuffer OwnBuffers::begin() {
  if (pool_ == VK_NULL_HANDLE) {
    const VkCommandPoolCreateInfo info{
        VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
        VK_COMMAND_POOL_CREATE_TRANSIENT_BIT | VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        family_};
    VkCommandPool pool = VK_NULL_HANDLE;
    must(device_.CreateCommandPool(device_.handle, &info, nullptr, &pool));
    pool_ = pool;
  }
  if (spare_.empty()) reclaim();
  VkCommandBuffer buffer = nullptr;
  if (spare_.empty()) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    must(device_.AllocateCommandBuffers(device_.handle, &info, &buffer));
    device_.adopt(device_.handle, buffer);
  } else {
    buffer = spare_.back();
    spare_.pop_back();
  }
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                      VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  must(device_.BeginCommandBuffer(buffer, &info));
  unfenced_.push_back(buffer);
  return buffer;
}

void OwnBuffers::end(VkCommandBuffer buffer) const { must(device_.EndCommandBuffer(buffer)); }

VkFence OwnBuffers::fence() {
  if (spare_fences_.empty()) reclaim();
  if (spare_fences_.empty()) {
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = VK_NULL_HANDLE;
    must(device_.CreateFence(device_.handle, &info, nullptr, &fence));
    spare_fences_.push_back(fence);
  }
  return spare_fences_.back();
}

void OwnBuffers::fence_submitted() {
  sent_.push_back({spare_fences_.back(), std::exchange(unfenced_, {})});
  spare_fences_.pop_back();
}

void OwnBuffers::reclaim() {
  while (!sent_.empty() &&
         device_.GetFenceStatus(device_.handle, sent_.front().fence) == VK_SUCCESS) {
    const Sent& sent = sent_.front();
    must(device_.ResetFences(device_.handle, 1, &sent.fence));
    spare_fences_.push_back(sent.fence);
    spare_.insert(spare_.end(), sent.buffers.begin(), sent.buffers.end());
    sent_.pop_front();
  }
}

void OwnBuffers::close() {
  device_.DestroyCommandPool(device_.handle, pool_, nullptr);
  for (const Sent& sent : sent_) device_.DestroyFence(device_.handle, sent.fence, nullptr);
  for (VkFence fence : spare_fences_) device_.DestroyFence(device_.handle, fence, nullptr);
}

void Replay::record(VkCommandBuffer into, size_t step) {
  restore(into);
  play_until(into, end_of(step));
}

void Replay::record(VkCommandBuffer into, size_t step, const Slice& slice) {
  const Step& dispatch = tape_.steps()[step];
  restore(into);
  play_until(into, dispatch.command);
  device_.CmdBindPipeline(into, VK_PIPELINE_BIND_POINT_COMPUTE, slice.twin);
  dispatch_groups(device_, into, dispatch, slice);
  if (slice.end != dispatch.items) return;
  ++next_;
  device_.CmdBindPipeline(into, VK_PIPELINE_BIND_POINT_COMPUTE, dispatch.pipeline->handle());
  play_until(into, end_of(step));
}

size_t Replay::end_of(size_t step) const {
  const bool last = step + 1 == tape_.steps().size();
  return last ? tape_.commands().size() : tape_.steps()[step].command + 1;
}

void Replay::play_until(VkCommandBuffer into, size_t end) {
  for (; next_ < end; ++next_) {
    const Command& command = tape_.commands()[next_];
    command.play(device_, into, command.arguments);
    if (command.binding.kind != Binding::Kind::kNothing) bound_.push_back(&command);
  }
}

// Repeats the bindings in their order, less those that a later one replaces.
void Replay::restore(VkCommandBuffer into) {
  std::vector<Binding> later;
  std::vector<const Command*> needed;
  for (auto command = bound_.rbegin(); command != bound_.rend(); ++command) {
    const Binding& binding = (*command)->binding;
    if (std::find(later.begin(), later.end(), binding) != later.end()) continue;
    // Binding a set can unbind those above it, depending on what it replaces. So the lower sets
    // that were bound before this one stay.
    const auto is_lower = [&](const Binding& other) {
      return binding.kind == Binding::Kind::kSets && other.kind == binding.kind &&
             other.end < binding.end;
    };
    later.erase(std::remove_if(later.begin(), later.end(), is_lower), later.end());
    later.push_back(binding);
    needed.push_back(*command);
  }
  bound_.assign(needed.rbegin(), needed.rend());
  for (const Command* command : bound_) command->play(device_, into, command->arguments);
}

}  // namespace pacue::vk
