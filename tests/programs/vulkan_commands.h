// Fills command buffers at random, for vulkan_submissions.c. Work is always in a defined order, so
// a seed has one right result.
#pragma once

#include <stdbool.h>

#include "../../benchmarks/workers/vulkan_setup.h"

#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))

enum { kBuffers = 3, kWords = 1 << 15, kSlack = 256, kSide = 32, kQueries = 64 };
typedef enum { kMixed, kOneDispatch, kSmallDispatches, kInQuery } Mode;

// The two layouts are not compatible. The second has its source pushed, and allows a base.
static VkPipelineLayout layouts[2];
static VkPipeline pipelines[2];
static Buffer buffers[kBuffers], grids;
static Set targets[kBuffers], sources[kBuffers];
static VkDescriptorUpdateTemplate second_buffer;
static VkImage image;
static VkEvent event;
static VkQueryPool stamps, counts;
static VkCommandBuffer secondary;
static uint32_t stamps_used, counts_used;
static uint32_t chance;

static const uint32_t kGrids[][3] = {{2, 1, 1}, {3, 2, 1}, {97, 1, 1}, {7, 5, 9}, {2, 150, 1}};
static const VkPipelineStageFlags kAll = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
static const VkAccessFlags kAny = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
static const VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;

static uint32_t below(uint32_t end) {
  chance = chance * 1664525U + 1013904223U;
  return (chance >> 8U) % end;
}

static void barrier(VkCommandBuffer into) {
  VkMemoryBarrier memory = {TYPE(MEMORY_BARRIER), NULL, kAny, kAny};
  VkMemoryBarrier2 memory2 = {TYPE(MEMORY_BARRIER_2), NULL, kAll, kAny, kAll, kAny};
  if (below(2)) {
    vkCmdPipelineBarrier(into, kAll, kAll, 0, 1, &memory, 0, NULL, 0, NULL);
  } else {
    vkCmdPipelineBarrier2(into, &(VkDependencyInfo){TYPE(DEPENDENCY_INFO), .memoryBarrierCount = 1,
                                                    .pMemoryBarriers = &memory2});
  }
}

typedef struct {
  uint32_t pipeline, target, source;
} Bound;

static uint32_t other_than(uint32_t buffer) {
  return (buffer + 1 + below(kBuffers - 1)) % kBuffers;
}

// The constants are the number of rounds, and then two that are mixed into the result.
static void push(VkCommandBuffer into, const Bound* bound, uint32_t first, uint32_t count) {
  const uint32_t values[] = {below(2) ? 4 : 100, 1000 + below(20), 1000 + below(20)};
  vkCmdPushConstants(into, layouts[bound->pipeline], VK_SHADER_STAGE_COMPUTE_BIT, 4 * first,
                     4 * count, values + first);
}

static void push_source(VkCommandBuffer into, uint32_t source) {
  const VkDescriptorBufferInfo infos[] = {{0},
                                          {buffers[source].handle, 0, sizeof(uint32_t) * kWords}};
  VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1,
                                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                .pBufferInfo = &infos[1]};
  if (below(2)) {
    EXTENSION(vkCmdPushDescriptorSetKHR)(into, kCompute, layouts[1], 1, 1, &write);
  } else {
    EXTENSION(vkCmdPushDescriptorSetWithTemplateKHR)(into, second_buffer, layouts[1], 1, infos);
  }
}

static void bind_sets(VkCommandBuffer into, Bound* bound, bool target, bool source) {
  if (target) bound->target = other_than(bound->source);
  if (source) bound->source = other_than(bound->target);
  const bool pushed = source && bound->pipeline == 1;
  const VkDescriptorSet sets[] = {targets[bound->target].handle, sources[bound->source].handle};
  if (target || !pushed) {
    vkCmdBindDescriptorSets(into, kCompute, layouts[bound->pipeline], !target,
                            target + source - pushed, sets + !target, target,
                            &(uint32_t){kSlack * below(4)});
  }
  if (pushed) push_source(into, bound->source);
}

static void bind_all(VkCommandBuffer into, Bound* bound) {
  bound->pipeline = below(2);
  vkCmdBindPipeline(into, kCompute, pipelines[bound->pipeline]);
  bind_sets(into, bound, true, true);
  push(into, bound, 0, 3);
}

static void dispatch(VkCommandBuffer into, const Bound* bound, uint32_t grid) {
  const uint32_t* size = kGrids[grid];
  if (bound->pipeline == 1 && below(2)) {
    vkCmdDispatchBase(into, below(3), below(3), below(3), size[0], size[1], size[2]);
  } else {
    vkCmdDispatch(into, size[0], size[1], size[2]);
  }
}

static void through_image(VkCommandBuffer into, VkBuffer from, VkBuffer to) {
  const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
  const VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  VkImageMemoryBarrier fresh = {
      TYPE(IMAGE_MEMORY_BARRIER), NULL, kAny, kAny, .newLayout = general, .image = image,
      .subresourceRange = all};
  vkCmdPipelineBarrier(into, kAll, kAll, 0, 0, NULL, 0, NULL, 1, &fresh);
  vkCmdClearColorImage(into, image, general, &(VkClearColorValue){.uint32 = {chance}}, 1, &all);
  barrier(into);
  VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {kSide, kSide / 2, 1}};
  vkCmdCopyBufferToImage(into, from, image, general, 1, &region);
  barrier(into);
  region.imageExtent.height = kSide;
  vkCmdCopyImageToBuffer(into, image, general, to, 1, &region);
}

static void transfer(VkCommandBuffer into) {
  const uint32_t first = below(kBuffers);
  VkBuffer from = buffers[first].handle, to = buffers[other_than(first)].handle;
  const VkDeviceSize at = 4 * (VkDeviceSize)below(1000), size = 4 + 4 * (VkDeviceSize)below(1000);
  const VkBufferCopy regions[] = {{0, at, size}, {at, 10000, size}};
  const VkBufferCopy2 region = {TYPE(BUFFER_COPY_2), NULL, at, 0, size};
  switch (below(5)) {
    case 0:
      vkCmdCopyBuffer(into, from, to, 2, regions);
      break;
    case 1:
      vkCmdCopyBuffer2(into,
                       &(VkCopyBufferInfo2){TYPE(COPY_BUFFER_INFO_2), NULL, from, to, 1, &region});
      break;
    case 2:
      vkCmdFillBuffer(into, to, at, size, chance);
      break;
    case 3:
      vkCmdUpdateBuffer(into, to, at, 12, (uint32_t[]){chance, 5, chance / 3});
      break;
    default:
      through_image(into, from, to);
  }
}

static void dispatch_in_query(VkCommandBuffer into, const Bound* bound, uint32_t dispatches) {
  vkCmdResetQueryPool(into, counts, counts_used, 1);
  vkCmdBeginQuery(into, counts, counts_used, 0);
  for (; dispatches != 0; --dispatches) {
    dispatch(into, bound, 2);
    barrier(into);
  }
  vkCmdEndQuery(into, counts, counts_used++);
}

// With an event as the only barrier between them.
static void dispatch_twice(VkCommandBuffer into, const Bound* bound) {
  VkMemoryBarrier memory = {TYPE(MEMORY_BARRIER), NULL, kAny, kAny};
  dispatch(into, bound, 1);
  vkCmdSetEvent(into, event, kAll);
  vkCmdWaitEvents(into, 1, &event, kAll, kAll, 1, &memory, 0, NULL, 0, NULL);
  dispatch(into, bound, 0);
  barrier(into);
  vkCmdResetEvent(into, event, kAll);
}

// Through an extension's commands. The grids are followed by a zero.
static void dispatch_if(VkCommandBuffer into, const Bound* bound, bool wanted) {
  VkConditionalRenderingBeginInfoEXT condition = {TYPE(CONDITIONAL_RENDERING_BEGIN_INFO_EXT), NULL,
                                                  grids.handle, wanted ? 0 : sizeof kGrids, 0};
  EXTENSION(vkCmdBeginConditionalRenderingEXT)(into, &condition);
  dispatch(into, bound, 2);
  EXTENSION(vkCmdEndConditionalRenderingEXT)(into);
}

static void add_anything(VkCommandBuffer into, Bound* bound) {
  const uint32_t roll = below(100);
  if (roll < 6) {
    bind_all(into, bound);
  } else if (roll < 22) {
    bind_sets(into, bound, roll % 2, !(roll % 2));
  } else if (roll < 34) {
    push(into, bound, roll % 3, 1 + (roll % 3 != 2 && below(2)));
  } else if (roll < 74) {
    dispatch(into, bound, below(3) ? below(2) : 2 + below(3));
  } else if (roll < 78) {
    vkCmdDispatch(into, 0, 0, 0);  // or lavapipe keeps the base of the last vkCmdDispatchBase
    barrier(into);
    vkCmdDispatchIndirect(into, grids.handle, sizeof *kGrids * below(3));
  } else if (roll < 90) {
    transfer(into);
  } else if (roll < 93) {
    dispatch_twice(into, bound);
  } else if (roll < 97 && stamps_used < kQueries) {
    vkCmdResetQueryPool(into, stamps, stamps_used, 1);
    vkCmdWriteTimestamp(into, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, stamps_used++);
  } else if (roll == 97 && counts_used < kQueries) {
    dispatch_in_query(into, bound, 1);
  } else if (roll == 98) {
    vkCmdExecuteCommands(into, 1, &secondary);
    bind_all(into, bound);
  } else if (roll == 99) {
    dispatch_if(into, bound, below(2));
  }
  if (roll >= 34) barrier(into);
}

static void record(VkCommandBuffer into, Mode mode) {
  VkCommandBufferBeginInfo begin = {
      TYPE(COMMAND_BUFFER_BEGIN_INFO), NULL, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
      &(VkCommandBufferInheritanceInfo){TYPE(COMMAND_BUFFER_INHERITANCE_INFO)}};
  MUST(vkBeginCommandBuffer(into, &begin));
  Bound bound = {0, 0, 1};
  bind_all(into, &bound);
  barrier(into);
  if (mode == kOneDispatch) dispatch(into, &bound, 3);
  if (mode == kInQuery) dispatch_in_query(into, &bound, 30);
  for (uint32_t left = mode == kSmallDispatches ? 30 : 0; left != 0; --left) {
    dispatch(into, &bound, 1);
    barrier(into);
  }
  for (uint32_t left = mode == kMixed ? below(40) : 0; left != 0; --left)
    add_anything(into, &bound);
  VkMemoryBarrier shown = {TYPE(MEMORY_BARRIER), NULL, kAny, kAny | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(into, kAll, kAll | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &shown, 0, NULL, 0,
                       NULL);
  MUST(vkEndCommandBuffer(into));
}
