// A Vulkan layer that stands in for a driver with global queue priorities, which no software driver
// has. It says what it is asked for, and refuses any priority if REFUSE_PRIORITY is set.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

static const VkExtensionProperties kOffered = {VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME, 2};
static PFN_vkGetInstanceProcAddr next_of_instance;
static PFN_vkGetDeviceProcAddr next_of_device;
static VkInstance instance;

// The loader's structures of both kinds start alike.
static void* loader_link(const void* chain, VkStructureType type) {
  const VkLayerInstanceCreateInfo* at = chain;
  while (at->sType != type || at->function != VK_LAYER_LINK_INFO) at = at->pNext;
  return (void*)at;
}

static VkResult create_instance(const VkInstanceCreateInfo* info,
                                const VkAllocationCallbacks* allocator, VkInstance* made) {
  VkLayerInstanceCreateInfo* link =
      loader_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result =
      ((PFN_vkCreateInstance)next_of_instance(NULL, "vkCreateInstance"))(info, allocator, made);
  instance = *made;
  return result;
}

static PFN_vkEnumerateDeviceExtensionProperties next_list;

static VkResult list_extensions(VkPhysicalDevice device, const char* layer, uint32_t* count,
                                VkExtensionProperties* extensions) {
  const VkResult result = next_list(device, layer, count, extensions);
  if (extensions != NULL) extensions[*count] = kOffered;
  ++*count;
  return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkDevice* made) {
  VkLayerDeviceCreateInfo* link =
      loader_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  int enabled = 0;
  for (uint32_t i = 0; i < info->enabledExtensionCount; ++i)
    enabled += strcmp(info->ppEnabledExtensionNames[i], kOffered.extensionName) == 0;
  const VkDeviceQueueGlobalPriorityCreateInfoEXT* asked = info->pQueueCreateInfos->pNext;
  printf("extension %d, priority %d\n", enabled, asked != NULL ? (int)asked->globalPriority : 0);
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (asked != NULL && getenv("REFUSE_PRIORITY") != NULL) return VK_ERROR_NOT_PERMITTED_EXT;
  return ((PFN_vkCreateDevice)next_of_instance(instance, "vkCreateDevice"))(physical, info,
                                                                            allocator, made);
}

PFN_vkVoidFunction device_address(VkDevice handle, const char* name) {
  return next_of_device(handle, name);
}

PFN_vkVoidFunction instance_address(VkInstance handle, const char* name) {
  if (strcmp(name, "vkCreateInstance") == 0) return (PFN_vkVoidFunction)create_instance;
  if (strcmp(name, "vkCreateDevice") == 0) return (PFN_vkVoidFunction)create_device;
  if (strcmp(name, "vkGetInstanceProcAddr") == 0) return (PFN_vkVoidFunction)instance_address;
  if (strcmp(name, "vkEnumerateDeviceExtensionProperties") != 0)
    return next_of_instance(handle, name);
  next_list = (PFN_vkEnumerateDeviceExtensionProperties)next_of_instance(handle, name);
  return (PFN_vkVoidFunction)list_extensions;
}
