// Puts the commands that the layer understands on their buffer's tape.
#include <cstring>
#include <tuple>

#include "tape.h"

namespace pacue::vk {
namespace {

template <typename T, typename = void>
constexpr bool kExtensible = false;
template <typename T>
constexpr bool kExtensible<T, std::void_t<decltype(T::pNext)>> = true;

// Copies a command's arguments, in order, with all that they point to. In every taped command an
// array's length is the last number before it, and a pointer that follows no number is to one item.
class Copier {
 public:
  explicit Copier(Tape& tape) : tape_(tape) {}

  template <typename T>
  T operator()(T value) {
    if constexpr (std::is_integral_v<T>) length_ = value;
    return value;
  }
  template <typename T>
  const T* operator()(const T* items) {
    return copy(items, length_);
  }
  const void* operator()(const void* bytes) {
    return copy(static_cast<const char*>(bytes), length_);
  }

 private:
  template <typename T>
  const T* copy(const T* items, size_t count) {
    if (count == 0) return nullptr;
    auto* copies = static_cast<T*>(tape_.allocate(count * sizeof(T)));
    memcpy(copies, items, count * sizeof(T));
    if constexpr (kExtensible<T>) {
      for (T* item = copies; item != copies + count; ++item) {
        if (item->pNext != nullptr) tape_.spoil();
        deepen(*item);
      }
    }
    return copies;
  }

  void deepen(VkMemoryBarrier&) {}
  void deepen(VkBufferMemoryBarrier&) {}
  void deepen(VkImageMemoryBarrier&) {}
  void deepen(VkMemoryBarrier2&) {}
  void deepen(VkBufferMemoryBarrier2&) {}
  void deepen(VkImageMemoryBarrier2&) {}
  void deepen(VkBufferCopy2&) {}
  void deepen(VkCopyBufferInfo2& info) { info.pRegions = copy(info.pRegions, info.regionCount); }
  void deepen(VkDebugUtilsLabelEXT& label) {
    if (label.pLabelName != nullptr)
      label.pLabelName = copy(label.pLabelName, strlen(label.pLabelName) + 1);
  }
  void deepen(VkDependencyInfo& info) {
    info.pMemoryBarriers = copy(info.pMemoryBarriers, info.memoryBarrierCount);
    info.pBufferMemoryBarriers = copy(info.pBufferMemoryBarriers, info.bufferMemoryBarrierCount);
    info.pImageMemoryBarriers = copy(info.pImageMemoryBarriers, info.imageMemoryBarrierCount);
  }

  Tape& tape_;
  size_t length_ = 1;
};

// `note` tells the tape what the command binds or costs.
template <auto entry, auto note, typename = decltype(entry)>
struct Taped;

template <auto entry, auto note, typename... Arguments>
struct Taped<entry, note, void (*Device::*)(VkCommandBuffer, Arguments...)> {
  using Copies = std::tuple<Arguments...>;

  static void play(const Device& device, VkCommandBuffer into, const void* kept) {
    std::apply([&](Arguments... arguments) { (device.*entry)(into, arguments...); },
               *static_cast<const Copies*>(kept));
  }

  static void keep(Device& device, Tape& tape, Arguments... arguments) try {
    if constexpr (!std::is_null_pointer_v<decltype(note)>) note(device, tape, arguments...);
    if (tape.spoilt()) return;
    [[maybe_unused]] Copier copy(tape);
    tape.add(play, new (tape.allocate(sizeof(Copies))) Copies{copy(arguments)...});
  } catch (const std::exception&) {
    tape.spoil();
  }

  static void call(VkCommandBuffer buffer, Arguments... arguments) {
    Device& device = device_of(buffer);
    if (Tape* tape = tape_of(device, buffer)) keep(device, *tape, arguments...);
    (device.*entry)(buffer, arguments...);
  }
};

void bind_pipeline(Device& device, Tape& tape, VkPipelineBindPoint point, VkPipeline pipeline) {
  if (point != VK_PIPELINE_BIND_POINT_COMPUTE) return tape.spoil();
  tape.bind_pipeline(device, pipeline);
}

void bind_sets(Device& device, Tape& tape, VkPipelineBindPoint point, VkPipelineLayout layout,
               uint32_t first, uint32_t count, const VkDescriptorSet*, uint32_t, const uint32_t*) {
  if (point != VK_PIPELINE_BIND_POINT_COMPUTE) return tape.spoil();
  tape.bind(device, {Binding::Kind::kSets, layout, first, first + count});
}

void push_constants(Device& device, Tape& tape, VkPipelineLayout layout, VkShaderStageFlags stages,
                    uint32_t offset, uint32_t size, const void* values) {
  tape.bind(device, {Binding::Kind::kConstants, layout, offset, offset + size, stages});
  tape.set_constants(offset, size, values);
}

void dispatch(Device&, Tape& tape, uint32_t x, uint32_t y, uint32_t z) {
  tape.add_dispatch({}, {x, y, z});
}

void dispatch_base(Device&, Tape& tape, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                   uint32_t x, uint32_t y, uint32_t z) {
  tape.add_dispatch({base_x, base_y, base_z}, {x, y, z});
}

void dispatch_indirect(Device&, Tape& tape, VkBuffer, VkDeviceSize offset) {
  tape.add_indirect_dispatch(offset);
}

enum Transfer : uint64_t { kCopy, kFill, kFillToEnd, kToImage, kFromImage, kImage, kClear };

uint64_t size_of(const VkExtent3D& extent, const VkImageSubresourceLayers& layers) {
  constexpr uint64_t kUsualTexel = 4;
  return kUsualTexel * extent.width * extent.height * extent.depth * layers.layerCount;
}
uint64_t size_of(const VkBufferCopy& region) { return region.size; }
uint64_t size_of(const VkBufferCopy2& region) { return region.size; }
uint64_t size_of(const VkImageCopy& region) {
  return size_of(region.extent, region.srcSubresource);
}
uint64_t size_of(const VkBufferImageCopy& region) {
  return size_of(region.imageExtent, region.imageSubresource);
}

template <typename Region>
void transfer(Tape& tape, Transfer kind, uint32_t count, const Region* regions) {
  uint64_t size = 0;
  for (uint32_t index = 0; index < count; ++index) size += size_of(regions[index]);
  tape.add_transfer(kind, size);
}

void copy_buffer(Device&, Tape& tape, VkBuffer, VkBuffer, uint32_t count,
                 const VkBufferCopy* regions) {
  transfer(tape, kCopy, count, regions);
}

void copy_buffer2(Device&, Tape& tape, const VkCopyBufferInfo2* info) {
  transfer(tape, kCopy, info->regionCount, info->pRegions);
}

void fill_buffer(Device&, Tape& tape, VkBuffer buffer, VkDeviceSize, VkDeviceSize size, uint32_t) {
  if (size != VK_WHOLE_SIZE) return tape.add_transfer(kFill, size);
  tape.add_transfer(mix(kFillToEnd, uint64_t(buffer)), 0);
}

void copy_to_image(Device&, Tape& tape, VkBuffer, VkImage, VkImageLayout, uint32_t count,
                   const VkBufferImageCopy* regions) {
  transfer(tape, kToImage, count, regions);
}

void copy_from_image(Device&, Tape& tape, VkImage, VkImageLayout, VkBuffer, uint32_t count,
                     const VkBufferImageCopy* regions) {
  transfer(tape, kFromImage, count, regions);
}

void copy_image(Device&, Tape& tape, VkImage, VkImageLayout, VkImage, VkImageLayout, uint32_t count,
                const VkImageCopy* regions) {
  transfer(tape, kImage, count, regions);
}

void clear_image(Device&, Tape& tape, VkImage image, VkImageLayout, const VkClearColorValue*,
                 uint32_t, const VkImageSubresourceRange*) {
  tape.add_transfer(mix(kClear, uint64_t(image)), 0);
}

template <auto entry>
void begin_rendering(VkCommandBuffer buffer, const VkRenderingInfo* info) {
  Device& device = device_of(buffer);
  if ((info->flags & VK_RENDERING_SUSPENDING_BIT) != 0) device.suspends_passes = true;
  if (Tape* tape = tape_of(device, buffer)) tape->add_other(kMostOtherCommands);
  (device.*entry)(buffer, info);
}

}  // namespace

#define PACUE_REPLACE(unused, name, note) {"vk" #name, Taped<&Device::name, note>::call},

std::vector<Replacement> command_entries() {
  return {{"vkCmdBeginRendering", begin_rendering<&Device::CmdBeginRendering>},
          {"vkCmdBeginRenderingKHR", begin_rendering<&Device::CmdBeginRenderingKHR>},
          PACUE_TAPED_CALLS(, PACUE_REPLACE)};
}

}  // namespace pacue::vk
