// Submits Vulkan work, from main or from a thread, and leaves main through pthread_exit.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

static void submit(void) {
  VkInstance instance = NULL;
  VkPhysicalDevice physical = NULL;
  VkDevice device = NULL;
  VkQueue queue = NULL;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandBuffer buffer = NULL;
  vkCreateInstance(&(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO)}, NULL, &instance);
  vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical);
  VkDeviceQueueCreateInfo one = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                 .pQueuePriorities = &(float){1}};
  vkCreateDevice(physical,
                 &(VkDeviceCreateInfo){TYPE(DEVICE_CREATE_INFO), .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &one},
                 NULL, &device);
  vkGetDeviceQueue(device, 0, 0, &queue);
  vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO)}, NULL,
                      &pool);
  vkAllocateCommandBuffers(
      device,
      &(VkCommandBufferAllocateInfo){TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool,
                                     .commandBufferCount = 1},
      &buffer);
  vkBeginCommandBuffer(buffer, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)});
  vkEndCommandBuffer(buffer);
  VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &buffer};
  if (vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE) == VK_SUCCESS) puts("submitted");
  vkQueueWaitIdle(queue);
  vkDestroyCommandPool(device, pool, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);
}

// The process must outlast this, and then write out what it printed.
static void* outlive_main(void* submits) {
  if (submits != NULL) submit();
  nanosleep(&(struct timespec){.tv_sec = 2}, NULL);
  puts("slept");
  return NULL;
}

int main(int count, char** arguments) {
  const int in_main = count > 1 && strcmp(arguments[1], "main") == 0;
  if (in_main) submit();
  pthread_t thread = 0;
  pthread_create(&thread, NULL, outlive_main, in_main ? NULL : arguments);
  pthread_exit(NULL);
}
