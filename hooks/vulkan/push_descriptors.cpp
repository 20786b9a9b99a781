// Tapes descriptors that are pushed, directly or through a template. Both are played as the first.
#include <cstring>

#include "tape.h"

namespace pacue::vk {
namespace {

struct Push {
  VkPipelineLayout layout;
  uint32_t set;
  uint32_t count;
  VkWriteDescriptorSet* writes;
};

void play(const Device& device, VkCommandBuffer into, const void* kept) {
  const Push& push = *static_cast<const Push*>(kept);
  device.CmdPushDescriptorSetKHR(into, VK_PIPELINE_BIND_POINT_COMPUTE, push.layout, push.set,
                                 push.count, push.writes);
}

// Calls `use` with the one array that this type of descriptor is in. The others may be garbage.
template <typename Use>
void with_descriptors(Tape& tape, VkWriteDescriptorSet& write, Use use) {
  switch (write.descriptorType) {
    case VK_DESCRIPTOR_TYPE_SAMPLER:
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
    case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
      return use(write.pImageInfo);
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
      return use(write.pTexelBufferView);
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
      return use(write.pBufferInfo);
    default:
      tape.spoil();
  }
}

template <typename Descriptor>
const Descriptor* gather(Tape& tape, const void* first, size_t count, size_t stride) {
  auto* copies = static_cast<Descriptor*>(tape.allocate(count * sizeof(Descriptor)));
  for (size_t index = 0; index < count; ++index)
    memcpy(copies + index, static_cast<const char*>(first) + index * stride, sizeof(Descriptor));
  return copies;
}

template <typename Array>
using DescriptorOf = std::remove_const_t<std::remove_pointer_t<std::remove_reference_t<Array>>>;

// `write_at` gives each write, with its descriptors copied.
template <typename WriteAt>
void keep(Device& device, Tape& tape, Push push, WriteAt write_at) try {
  if (tape.spoilt()) return;
  push.writes = static_cast<VkWriteDescriptorSet*>(tape.allocate(push.count * sizeof *push.writes));
  uint64_t places = 1;  // a push changes only some of its set
  for (uint32_t index = 0; index < push.count; ++index) {
    const VkWriteDescriptorSet& write = push.writes[index] = write_at(index);
    places = mix(mix(mix(places, write.dstBinding), write.dstArrayElement), write.descriptorCount);
  }
  tape.bind(device, {Binding::Kind::kSets, push.layout, push.set, push.set + 1, places});
  tape.add(play, new (tape.allocate(sizeof push)) Push(push));
} catch (const std::exception&) {
  tape.spoil();
}

void push_set(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipelineLayout layout,
              uint32_t set, uint32_t count, const VkWriteDescriptorSet* writes) {
  Device& device = device_of(buffer);
  if (Tape* tape = tape_of(device, buffer)) {
    if (point != VK_PIPELINE_BIND_POINT_COMPUTE) tape->spoil();
    keep(device, *tape, {layout, set, count}, [&](uint32_t index) {
      VkWriteDescriptorSet write = writes[index];
      if (write.pNext != nullptr) tape->spoil();
      with_descriptors(*tape, write, [&](auto& array) {
        using Descriptor = DescriptorOf<decltype(array)>;
        array = gather<Descriptor>(*tape, array, write.descriptorCount, sizeof(Descriptor));
      });
      return write;
    });
  }
  device.CmdPushDescriptorSetKHR(buffer, point, layout, set, count, writes);
}

void push_by_template(VkCommandBuffer buffer, VkDescriptorUpdateTemplate handle,
                      VkPipelineLayout layout, uint32_t set, const void* data) {
  Device& device = device_of(buffer);
  Tape* tape = tape_of(device, buffer);
  const auto entries = tape != nullptr ? device.templates.find(handle) : nullptr;
  if (entries) {
    keep(device, *tape, {layout, set, static_cast<uint32_t>(entries->size())}, [&](uint32_t index) {
      const VkDescriptorUpdateTemplateEntry& entry = (*entries)[index];
      VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET};
      write.dstBinding = entry.dstBinding;
      write.dstArrayElement = entry.dstArrayElement;
      write.descriptorCount = entry.descriptorCount;
      write.descriptorType = entry.descriptorType;
      with_descriptors(*tape, write, [&](auto& array) {
        const char* first = static_cast<const char*>(data) + entry.offset;
        array = gather<DescriptorOf<decltype(array)>>(*tape, first, entry.descriptorCount,
                                                      entry.stride);
      });
      return write;
    });
  } else if (tape != nullptr) {
    tape->spoil();
  }
  device.CmdPushDescriptorSetWithTemplateKHR(buffer, handle, layout, set, data);
}

template <auto entry>
VkResult create_template(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkDescriptorUpdateTemplate* made) {
  Device& device = device_of(handle);
  const VkResult result = (device.*entry)(handle, info, allocator, made);
  if (result == VK_SUCCESS && device.taping() && device.CmdPushDescriptorSetKHR != nullptr &&
      info->templateType == VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR &&
      info->pipelineBindPoint == VK_PIPELINE_BIND_POINT_COMPUTE && info->pNext == nullptr) {
    const auto* first = info->pDescriptorUpdateEntries;
    if_memory_allows([&] {
      device.templates.add(
          *made, std::make_shared<Template>(first, first + info->descriptorUpdateEntryCount));
    });
  }
  return result;
}

}  // namespace

std::vector<Replacement> push_descriptor_entries() {
  return {{"vkCmdPushDescriptorSetKHR", push_set},
          {"vkCmdPushDescriptorSetWithTemplateKHR", push_by_template},
          {"vkCreateDescriptorUpdateTemplate",
           create_template<&Device::CreateDescriptorUpdateTemplate>},
          {"vkCreateDescriptorUpdateTemplateKHR",
           create_template<&Device::CreateDescriptorUpdateTemplateKHR>},
          {"vkDestroyDescriptorUpdateTemplate",
           destroy<&Device::DestroyDescriptorUpdateTemplate, &Device::templates,
                   VkDescriptorUpdateTemplate>},
          {"vkDestroyDescriptorUpdateTemplateKHR",
           destroy<&Device::DestroyDescriptorUpdateTemplateKHR, &Device::templates,
                   VkDescriptorUpdateTemplate>}};
}

}  // namespace pacue::vk
