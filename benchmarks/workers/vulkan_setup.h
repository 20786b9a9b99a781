// What the Vulkan programs of the benchmarks and the tests all need.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define MUST(call) must(call, #call)

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool command_pool;

static void must(VkResult result, const char* call) {
  if (result >= VK_SUCCESS) return;
  (void)fprintf(stderr, "%s: %d\n", call, result);
  abort();
}

static void open_instance(uint32_t extension_count, const char* const* extensions) {
  VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application,
                               .enabledExtensionCount = extension_count,
                               .ppEnabledExtensionNames = extensions};
  MUST(vkCreateInstance(&info, NULL, &instance));
  MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
}

// With one queue, and a pool of command buffers for it.
static void open_device(uint32_t extension_count, const char* const* extensions,
                        const VkPhysicalDeviceFeatures* basics) {
  VkPhysicalDeviceVulkan13Features newer = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES),
                                            .synchronization2 = 1, .maintenance4 = 1};
  VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &newer,
                                               .timelineSemaphore = 1};
  VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                    .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo logical = {TYPE(DEVICE_CREATE_INFO),
                                &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = extension_count,
                                .ppEnabledExtensionNames = extensions,
                                .pEnabledFeatures = basics};
  MUST(vkCreateDevice(physical, &logical, NULL, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  VkCommandPoolCreateInfo resettable = {TYPE(COMMAND_POOL_CREATE_INFO),
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
  MUST(vkCreateCommandPool(device, &resettable, NULL, &command_pool));
}

static void make_command_buffers(VkCommandBufferLevel level, uint32_t count,
                                 VkCommandBuffer* made) {
  VkCommandBufferAllocateInfo wanted = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), NULL, command_pool,
                                        level, count};
  MUST(vkAllocateCommandBuffers(device, &wanted, made));
}

static VkSemaphore make_semaphore(VkSemaphoreType type) {
  VkSemaphoreTypeCreateInfo kind = {TYPE(SEMAPHORE_TYPE_CREATE_INFO), .semaphoreType = type};
  VkSemaphore made = VK_NULL_HANDLE;
  MUST(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO), &kind, 0},
                         NULL, &made));
  return made;
}

static VkDeviceMemory make_shared_memory(VkDeviceSize size) {
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(physical, &types);
  VkMemoryAllocateInfo wanted = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = size};
  while (!(types.memoryTypes[wanted.memoryTypeIndex].propertyFlags &
           VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    ++wanted.memoryTypeIndex;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  MUST(vkAllocateMemory(device, &wanted, NULL, &memory));
  return memory;
}

typedef struct {
  VkBuffer handle;
  VkDeviceMemory memory;
  uint32_t* words;
} Buffer;

static Buffer make_buffer(VkDeviceSize words, VkBufferUsageFlags usage) {
  Buffer made;
  VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = sizeof *made.words * words,
                             .usage = usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  MUST(vkCreateBuffer(device, &info, NULL, &made.handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, made.handle, &needs);
  made.memory = make_shared_memory(needs.size);
  MUST(vkBindBufferMemory(device, made.handle, made.memory, 0));
  MUST(vkMapMemory(device, made.memory, 0, VK_WHOLE_SIZE, 0, (void**)&made.words));
  return made;
}

// Of one buffer.
static VkDescriptorSetLayout make_set_layout(VkDescriptorType type,
                                             VkDescriptorSetLayoutCreateFlags flags) {
  VkDescriptorSetLayout made = VK_NULL_HANDLE;
  VkDescriptorSetLayoutCreateInfo one = {
      TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .flags = flags, .bindingCount = 1,
      .pBindings = &(VkDescriptorSetLayoutBinding){0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
  MUST(vkCreateDescriptorSetLayout(device, &one, NULL, &made));
  return made;
}

typedef struct {
  VkDescriptorPool pool;
  VkDescriptorSet handle;
} Set;

static Set make_set(VkDescriptorSetLayout layout, VkDescriptorType type, VkBuffer buffer,
                    VkDeviceSize size) {
  Set made;
  VkDescriptorPoolCreateInfo pool = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                     .poolSizeCount = 1,
                                     .pPoolSizes = &(VkDescriptorPoolSize){type, 1}};
  MUST(vkCreateDescriptorPool(device, &pool, NULL, &made.pool));
  VkDescriptorSetAllocateInfo set = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), NULL, made.pool, 1,
                                     &layout};
  MUST(vkAllocateDescriptorSets(device, &set, &made.handle));
  VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .dstSet = made.handle,
                                .descriptorCount = 1, .descriptorType = type,
                                .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, size}};
  vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
  return made;
}

static VkPipelineLayout make_layout(uint32_t set_count, const VkDescriptorSetLayout* sets,
                                    uint32_t constants_size) {
  VkPipelineLayout made = VK_NULL_HANDLE;
  VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, constants_size};
  VkPipelineLayoutCreateInfo inputs = {
      TYPE(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, set_count, sets, 1, &constants};
  MUST(vkCreatePipelineLayout(device, &inputs, NULL, &made));
  return made;
}

static VkPipeline make_pipeline(const uint32_t* code, size_t size, VkPipelineLayout layout,
                                VkPipelineCreateFlags flags,
                                const VkSpecializationInfo* constants) {
  VkComputePipelineCreateInfo info = {
      TYPE(COMPUTE_PIPELINE_CREATE_INFO), .flags = flags, .layout = layout,
      .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main", .pSpecializationInfo = constants}};
  VkShaderModuleCreateInfo source = {TYPE(SHADER_MODULE_CREATE_INFO), NULL, 0, size, code};
  MUST(vkCreateShaderModule(device, &source, NULL, &info.stage.module));
  VkPipeline made = VK_NULL_HANDLE;
  MUST(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &made));
  vkDestroyShaderModule(device, info.stage.module, NULL);
  return made;
}

static void wait_for(VkFence fence) {
  MUST(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
  MUST(vkResetFences(device, 1, &fence));
}
