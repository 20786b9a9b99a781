// Computes a picture with Vulkan and shows it in a window. vulkan_worker.py drives it.
#define VK_USE_PLATFORM_XLIB_KHR
#include "vulkan_setup.h"

enum { kSide = 128, kInFlight = 3 };

static VkPhysicalDeviceProperties properties;
static VkSwapchainKHR swapchain;
static VkImage images[16];
static VkSemaphore acquired, drawn[16], vblanks;
static Buffer picture;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkDescriptorSet descriptors;
static VkCommandBuffer commands[kInFlight];
static VkFence fences[kInFlight];
static uint64_t queued, shown;

static void open_queue(void) {
  open_instance(2, (const char*[]){"VK_KHR_surface", "VK_KHR_xlib_surface"});
  vkGetPhysicalDeviceProperties(physical, &properties);
  open_device(1, (const char*[]){"VK_KHR_swapchain"}, NULL);
  make_command_buffers(VK_COMMAND_BUFFER_LEVEL_PRIMARY, kInFlight, commands);
  for (int i = 0; i < kInFlight; ++i) {
    MUST(vkCreateFence(device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &fences[i]));
  }
  vblanks = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
}

static void open_window(void) {
  Display* display = XOpenDisplay(NULL);
  if (display == NULL) {
    perror("XOpenDisplay");
    abort();
  }
  Window window =
      XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, kSide, kSide, 0, 0, 0);
  XStoreName(display, window, "vulkan");
  XMapWindow(display, window);
  XSync(display, False);
  VkSurfaceKHR surface = VK_NULL_HANDLE;
  VkXlibSurfaceCreateInfoKHR xlib = {TYPE(XLIB_SURFACE_CREATE_INFO_KHR), .dpy = display,
                                     .window = window};
  MUST(vkCreateXlibSurfaceKHR(instance, &xlib, NULL, &surface));
  VkSwapchainCreateInfoKHR chain = {TYPE(SWAPCHAIN_CREATE_INFO_KHR),
                                    .surface = surface,
                                    .minImageCount = 3,
                                    .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                    .imageExtent = {kSide, kSide},
                                    .imageArrayLayers = 1,
                                    .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                    .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                    .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                    .presentMode = VK_PRESENT_MODE_IMMEDIATE_KHR};
  MUST(vkCreateSwapchainKHR(device, &chain, NULL, &swapchain));
  uint32_t count = 0;
  MUST(vkGetSwapchainImagesKHR(device, swapchain, &count, NULL));
  MUST(vkGetSwapchainImagesKHR(device, swapchain, &count, images));
  for (uint32_t i = 0; i < count; ++i) drawn[i] = make_semaphore(VK_SEMAPHORE_TYPE_BINARY);
  acquired = make_semaphore(VK_SEMAPHORE_TYPE_BINARY);
}

static void record(VkCommandBuffer buffer, uint32_t groups, uint32_t rounds, uint32_t dispatches,
                   VkImage image) {
  const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  VkMemoryBarrier written = {TYPE(MEMORY_BARRIER), NULL, any, any};
  MUST(vkBeginCommandBuffer(buffer, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
  for (; dispatches != 0; --dispatches) {
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &descriptors, 0,
                            NULL);
    vkCmdPushConstants(buffer, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof rounds, &rounds);
    vkCmdDispatch(buffer, groups, 1, 1);
    vkCmdPipelineBarrier(buffer, all, all, 0, 1, &written, 0, NULL, 0, NULL);
  }
  if (image != VK_NULL_HANDLE) {
    VkImageMemoryBarrier turn = {TYPE(IMAGE_MEMORY_BARRIER),
                                 NULL,
                                 any,
                                 any,
                                 .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                 .image = image,
                                 .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(buffer, all, all, 0, 0, NULL, 0, NULL, 1, &turn);
    VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {kSide, kSide, 1}};
    vkCmdCopyBufferToImage(buffer, picture.handle, image, turn.newLayout, 1, &whole);
    turn.oldLayout = turn.newLayout;
    turn.newLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;
    vkCmdPipelineBarrier(buffer, all, all, 0, 0, NULL, 0, NULL, 1, &turn);
  }
  MUST(vkEndCommandBuffer(buffer));
}

const char* start(const uint32_t* code, size_t size, int windowed) {
  const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  open_queue();
  if (windowed) open_window();
  picture = make_buffer((VkDeviceSize)kSide * kSide, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  VkDescriptorSetLayout bindings = make_set_layout(storage, 0);
  layout = make_layout(1, &bindings, sizeof(uint32_t));
  pipeline = make_pipeline(code, size, layout, 0, NULL);
  descriptors = make_set(bindings, storage, picture.handle, VK_WHOLE_SIZE).handle;
  return properties.deviceName;
}

uint32_t pixel(uint32_t index) { return picture.words[index]; }

void draw(uint32_t groups, uint32_t rounds) {
  uint32_t index = 0;
  MUST(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired, VK_NULL_HANDLE, &index));
  record(commands[0], groups, rounds, 1, images[index]);
  VkSubmitInfo batch = {TYPE(SUBMIT_INFO),
                        NULL,
                        1,
                        &acquired,
                        &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
                        1,
                        commands,
                        1,
                        &drawn[index]};
  MUST(vkQueueSubmit(queue, 1, &batch, fences[0]));
  MUST(vkQueuePresentKHR(queue, &(VkPresentInfoKHR){TYPE(PRESENT_INFO_KHR), NULL, 1, &drawn[index],
                                                    1, &swapchain, &index, NULL}));
  wait_for(fences[0]);
}

void record_only(uint32_t groups, uint32_t rounds, uint32_t dispatches) {
  record(commands[0], groups, rounds, dispatches, VK_NULL_HANDLE);
}

// Needs no window.
void compute(uint32_t groups, uint32_t rounds, uint32_t dispatches) {
  record_only(groups, rounds, dispatches);
  VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = commands};
  MUST(vkQueueSubmit(queue, 1, &batch, fences[0]));
  wait_for(fences[0]);
}

// A display with no screen has no vsync, so these three model it: a frame is submitted ahead, and
// runs at its vblank.
void queue_frame(uint32_t groups, uint32_t rounds) {
  const uint64_t slot = queued++ % kInFlight;
  record(commands[slot], groups, rounds, 1, VK_NULL_HANDLE);
  VkSemaphoreSubmitInfo vblank = {TYPE(SEMAPHORE_SUBMIT_INFO),          NULL, vblanks, queued,
                                  VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, 0};
  VkCommandBufferSubmitInfo work = {TYPE(COMMAND_BUFFER_SUBMIT_INFO), NULL, commands[slot], 0};
  VkSubmitInfo2 batch = {TYPE(SUBMIT_INFO_2), NULL, 0, 1, &vblank, 1, &work, 0, NULL};
  MUST(vkQueueSubmit2(queue, 1, &batch, fences[slot]));
}

void signal_vblank(void) {
  MUST(vkSignalSemaphore(
      device, &(VkSemaphoreSignalInfo){TYPE(SEMAPHORE_SIGNAL_INFO), NULL, vblanks, ++shown}));
}

void wait_for_frame(void) { wait_for(fences[(shown - 1) % kInFlight]); }
