#include "devices.h"

#include <dlfcn.h>

#include <algorithm>

#include "identity.h"

namespace pacue::vk {
namespace {

std::vector<VkPhysicalDevice> devices_of(const Instance& instance) {
  return enumerate<VkPhysicalDevice>(instance.EnumeratePhysicalDevices, instance.handle);
}

VkPhysicalDeviceProperties properties_of(const Instance& instance, VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties{};
  instance.GetPhysicalDeviceProperties(device, &properties);
  return properties;
}

// Null if the application keeps its own choice.
VkPhysicalDevice assigned_device(const Instance& instance) {
  const Identity& assigned = *placement("vulkan").device;
  for (VkPhysicalDevice device : devices_of(instance)) {
    if (same_device(identify(instance, device), assigned)) return device;
  }
  static std::atomic<bool> warned{false};
  if (!warned.exchange(true)) warn_not_offered(assigned);
  return nullptr;
}

// Answers for a list of one item. If that is VK_SUCCESS and there is an array, it is to be filled.
VkResult list_one(uint32_t* count, const void* items) {
  if (items != nullptr && *count == 0) return VK_INCOMPLETE;
  *count = 1;
  return VK_SUCCESS;
}

VkResult list_devices(VkInstance handle, uint32_t* count, VkPhysicalDevice* devices) noexcept {
  const auto instance = Instances::get().find(key(handle));
  VkPhysicalDevice device = assigned_device(*instance);
  if (device == nullptr) return instance->EnumeratePhysicalDevices(handle, count, devices);
  const VkResult result = list_one(count, devices);
  if (result == VK_SUCCESS && devices != nullptr) *devices = device;
  return result;
}

template <auto entry>
VkResult list_groups(VkInstance handle, uint32_t* count,
                     VkPhysicalDeviceGroupProperties* groups) noexcept {
  const auto instance = Instances::get().find(key(handle));
  VkPhysicalDevice device = assigned_device(*instance);
  if (device == nullptr) return (*instance.*entry)(handle, count, groups);
  const VkResult result = list_one(count, groups);
  if (result == VK_SUCCESS && groups != nullptr) {
    *groups = {groups->sType, groups->pNext, 1, {device}, VK_FALSE};
  }
  return result;
}

}  // namespace

bool offers(const Instance& instance, VkPhysicalDevice device, const char* name) {
  const auto all = enumerate<VkExtensionProperties>(instance.EnumerateDeviceExtensionProperties,
                                                    device, nullptr);
  return std::any_of(all.begin(), all.end(), [&](const VkExtensionProperties& extension) {
    return strcmp(extension.extensionName, name) == 0;
  });
}

Identity identify(const Instance& instance, VkPhysicalDevice device) {
  const VkPhysicalDeviceProperties basics = properties_of(instance, device);
  Identity identity{};
  copy(identity.api, "vulkan");
  copy(identity.name, basics.deviceName);
  const bool software = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  identity.type = static_cast<uint32_t>(software ? Kind::kCpu : Kind::kGpu);
  identity.integrated = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 1 : 0;
  for (VkPhysicalDevice sibling : devices_of(instance)) {
    if (sibling == device) break;
    if (strcmp(properties_of(instance, sibling).deviceName, basics.deviceName) == 0)
      ++identity.ordinal;
  }

  VkPhysicalDeviceMemoryProperties memory{};
  instance.GetPhysicalDeviceMemoryProperties(device, &memory);
  for (uint32_t index = 0; index < memory.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = memory.memoryHeaps[index];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) identity.memory += heap.size;
  }

  const bool core = std::min(instance.version, basics.apiVersion) >= VK_API_VERSION_1_1;
  VkPhysicalDeviceProperties2 more{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceIDProperties ids{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDevicePCIBusInfoPropertiesEXT bus{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
  if (core) ids.pNext = std::exchange(more.pNext, &ids);
  if (offers(instance, device, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME))
    bus.pNext = std::exchange(more.pNext, &bus);
  const auto ask =
      core ? instance.GetPhysicalDeviceProperties2 : instance.GetPhysicalDeviceProperties2KHR;
  if (ask != nullptr) ask(device, &more);
  memcpy(identity.uuid, ids.deviceUUID, sizeof identity.uuid);
  set_pci(identity, {bus.pciDomain, bus.pciBus, bus.pciDevice, bus.pciFunction});
  return identity;
}

std::vector<Replacement> assignment_entries() {
  if (!placement("vulkan").device) return {};
  return {
      {"vkEnumeratePhysicalDevices", list_devices},
      {"vkEnumeratePhysicalDeviceGroups", list_groups<&Instance::EnumeratePhysicalDeviceGroups>},
      {"vkEnumeratePhysicalDeviceGroupsKHR",
       list_groups<&Instance::EnumeratePhysicalDeviceGroupsKHR>}};
}

// For the manager's probe, so that both describe a device alike. There the layer is only a library.
extern "C" __attribute__((visibility("default"))) int pacueVulkanDevices(Identity* devices,
                                                                         int most) {
  void* symbol = dlsym(RTLD_DEFAULT, "vkGetInstanceProcAddr");
  const auto get_address = reinterpret_cast<PFN_vkGetInstanceProcAddr>(symbol);
  const auto create =
      reinterpret_cast<PFN_vkCreateInstance>(get_address(nullptr, "vkCreateInstance"));
  VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
  application.apiVersion = VK_API_VERSION_1_1;
  const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
  VkInstance handle = nullptr;
  if (create(&info, nullptr, &handle) != VK_SUCCESS) return 0;
  const Instance instance(handle, get_address, application.apiVersion);
  int count = 0;
  for (VkPhysicalDevice device : devices_of(instance)) {
    if (count < most) devices[count++] = identify(instance, device);
  }
  return count;
}

}  // namespace pacue::vk
