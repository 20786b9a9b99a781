// Submits generated Vulkan work. Each line of input is a seed, a Mode and a shader's file; each
// line of output is a digest of the results, and the number of submissions so far.
#include <string.h>

#include "vulkan_commands.h"

enum { kCommandBuffers = 4, kMostBatches = 3, kMostInBatch = 3, kRepeats = 4 };

static VkDescriptorSetLayout set_layouts[3];
static VkDeviceMemory image_memory;
static VkCommandBuffer commands[kCommandBuffers];
static VkSemaphore start, finish, links[kMostBatches];
static VkFence fence;
static uint64_t submissions;
static uint32_t digest;

static void make_image(void) {
  VkImageCreateInfo info = {
      TYPE(IMAGE_CREATE_INFO),
      .imageType = VK_IMAGE_TYPE_2D,
      .format = VK_FORMAT_R32_UINT,
      .extent = {kSide, kSide, 1},
      .mipLevels = 1,
      .arrayLayers = 1,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  MUST(vkCreateImage(device, &info, NULL, &image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, image, &needs);
  image_memory = make_shared_memory(needs.size);
  MUST(vkBindImageMemory(device, image, image_memory, 0));
}

static void set_up(void) {
  const VkDescriptorType fixed = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const VkDescriptorType moving = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
  open_instance(0, NULL);
  open_device(2, (const char*[]){"VK_EXT_conditional_rendering", "VK_KHR_push_descriptor"},
              &(VkPhysicalDeviceFeatures){.pipelineStatisticsQuery = 1});
  set_layouts[0] = make_set_layout(moving, 0);
  set_layouts[1] = make_set_layout(fixed, 0);
  set_layouts[2] = make_set_layout(fixed, VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
  for (int i = 0; i < kBuffers; ++i) {
    buffers[i] = make_buffer(kWords + kSlack,
                             VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    targets[i] = make_set(set_layouts[0], moving, buffers[i].handle, sizeof(uint32_t) * kWords);
    sources[i] = make_set(set_layouts[1], fixed, buffers[i].handle, sizeof(uint32_t) * kWords);
  }
  grids = make_buffer(
      64, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT);
  for (size_t i = 0; i < 64; ++i) grids.words[i] = 4 * i < sizeof kGrids ? kGrids[i / 3][i % 3] : 0;
  make_image();
  VkQueryPoolCreateInfo pool = {TYPE(QUERY_POOL_CREATE_INFO), .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                .queryCount = kQueries};
  MUST(vkCreateQueryPool(device, &pool, NULL, &stamps));
  pool.queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS;
  pool.pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;
  MUST(vkCreateQueryPool(device, &pool, NULL, &counts));
  MUST(vkCreateEvent(device, &(VkEventCreateInfo){TYPE(EVENT_CREATE_INFO)}, NULL, &event));
  MUST(vkCreateFence(device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &fence));
  start = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  finish = make_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
  for (int i = 0; i < kMostBatches; ++i) links[i] = make_semaphore(VK_SEMAPHORE_TYPE_BINARY);
  make_command_buffers(VK_COMMAND_BUFFER_LEVEL_PRIMARY, kCommandBuffers, commands);
  make_command_buffers(VK_COMMAND_BUFFER_LEVEL_SECONDARY, 1, &secondary);
}

static void free_buffer(Buffer buffer) {
  vkDestroyBuffer(device, buffer.handle, NULL);
  vkFreeMemory(device, buffer.memory, NULL);
}

// So that the validation layer reports whatever PACUE's layer leaves behind.
static void tear_down(void) {
  vkDestroyCommandPool(device, command_pool, NULL);
  for (int i = 0; i < kBuffers; ++i) {
    vkDestroyDescriptorPool(device, targets[i].pool, NULL);
    vkDestroyDescriptorPool(device, sources[i].pool, NULL);
    free_buffer(buffers[i]);
  }
  free_buffer(grids);
  for (int i = 0; i < 3; ++i) vkDestroyDescriptorSetLayout(device, set_layouts[i], NULL);
  for (int i = 0; i < kMostBatches; ++i) vkDestroySemaphore(device, links[i], NULL);
  vkDestroySemaphore(device, start, NULL);
  vkDestroySemaphore(device, finish, NULL);
  vkDestroyImage(device, image, NULL);
  vkFreeMemory(device, image_memory, NULL);
  vkDestroyQueryPool(device, stamps, NULL);
  vkDestroyQueryPool(device, counts, NULL);
  vkDestroyEvent(device, event, NULL);
  vkDestroyFence(device, fence, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);
}

typedef struct {
  uint32_t count, waits;
  VkCommandBuffer buffers[kMostInBatch];
  VkSemaphore wait, signal;
} Batch;

static void submit_first_version(const Batch* batches, uint32_t count, VkFence ended) {
  VkSubmitInfo infos[kMostBatches];
  VkTimelineSemaphoreSubmitInfo values[kMostBatches];
  for (uint32_t i = 0; i < count; ++i) {
    const Batch* batch = &batches[i];
    values[i] = (VkTimelineSemaphoreSubmitInfo){TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
                                                NULL,
                                                batch->wait == start,
                                                &submissions,
                                                1,
                                                &submissions};
    infos[i] = (VkSubmitInfo){TYPE(SUBMIT_INFO), &values[i], batch->waits,
                              &batch->wait,      &kAll,      batch->count,
                              batch->buffers,    1,          &batch->signal};
  }
  MUST(vkQueueSubmit(queue, count, infos, ended));
}

static void submit_second_version(const Batch* batches, uint32_t count, VkFence ended) {
  VkSubmitInfo2 infos[kMostBatches];
  VkSemaphoreSubmitInfo waits[kMostBatches], signals[kMostBatches];
  VkCommandBufferSubmitInfo items[kMostBatches][kMostInBatch];
  for (uint32_t i = 0; i < count; ++i) {
    const Batch* batch = &batches[i];
    signals[i] = waits[i] = (VkSemaphoreSubmitInfo){
        TYPE(SEMAPHORE_SUBMIT_INFO), NULL, batch->signal, submissions, kAll, 0};
    waits[i].semaphore = batch->wait;
    if (batch->wait != start) waits[i].value = 0;
    for (uint32_t j = 0; j < batch->count; ++j) {
      items[i][j] =
          (VkCommandBufferSubmitInfo){TYPE(COMMAND_BUFFER_SUBMIT_INFO), NULL, batch->buffers[j], 0};
    }
    infos[i] = (VkSubmitInfo2){TYPE(SUBMIT_INFO_2), NULL,     0, batch->waits, &waits[i],
                               batch->count,        items[i], 1, &signals[i]};
  }
  MUST(vkQueueSubmit2(queue, count, infos, ended));
}

static void add_to_digest(const uint32_t* words, size_t count) {
  for (size_t i = 0; i < count; ++i) digest = (digest ^ words[i]) * 16777619U + (digest >> 19U);
}

// Each batch waits for the one before. A `late` one is alone, and waits for the host, which changes
// the data after it has submitted. The results are read as soon as the fence or the semaphore
// allows.
static void submit(Mode mode, bool late) {
  const uint32_t count = mode == kMixed && !late ? 1 + below(kMostBatches) : 1;
  Batch batches[kMostBatches];
  for (uint32_t i = 0; i < count; ++i) {
    batches[i] = (Batch){mode == kMixed ? late + below(kMostInBatch + !late) : 1, i != 0 || late,
                         .wait = i != 0 ? links[i - 1]
                                 : late ? start
                                        : VK_NULL_HANDLE,
                         .signal = i + 1 == count ? finish : links[i]};
    for (int j = 0; j < kMostInBatch; ++j) batches[i].buffers[j] = commands[below(kCommandBuffers)];
  }
  ++submissions;
  VkFence ended = below(2) ? fence : VK_NULL_HANDLE;
  (below(2) ? submit_first_version : submit_second_version)(batches, count, ended);
  if (late) {
    for (int i = 0; i < kBuffers; ++i) buffers[i].words[kSlack] += chance;
    MUST(vkSignalSemaphore(
        device, &(VkSemaphoreSignalInfo){TYPE(SEMAPHORE_SIGNAL_INFO), NULL, start, submissions}));
  }
  VkSemaphoreWaitInfo wait = {TYPE(SEMAPHORE_WAIT_INFO), NULL, 0, 1, &finish, &submissions};
  if (ended != VK_NULL_HANDLE) {
    wait_for(ended);
  } else {
    MUST(vkWaitSemaphores(device, &wait, UINT64_MAX));
  }
  for (int i = 0; i < kBuffers; ++i) add_to_digest(buffers[i].words, kWords + kSlack);
}

// Of the timestamps, only whether each has been written.
static void add_queries_to_digest(VkQueryPool pool, uint32_t count) {
  for (uint32_t query = 0; query < count; ++query) {
    uint32_t result[2] = {0};
    MUST(vkGetQueryPoolResults(device, pool, query, 1, sizeof result, result, sizeof result,
                               VK_QUERY_RESULT_WITH_AVAILABILITY_BIT));
    add_to_digest(result + (pool == stamps), pool == stamps ? 1 : 2);
  }
}

static void reset_queries(void) {
  MUST(vkBeginCommandBuffer(*commands,
                            &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
  vkCmdResetQueryPool(*commands, stamps, 0, kQueries);
  vkCmdResetQueryPool(*commands, counts, 0, kQueries);
  MUST(vkEndCommandBuffer(*commands));
  VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = commands};
  MUST(vkQueueSubmit(queue, 1, &batch, fence));
  wait_for(fence);
  ++submissions;
  stamps_used = counts_used = 0;
}

static void run(uint32_t seed, Mode mode, const char* path) {
  static uint32_t code[1 << 14];
  FILE* file = fopen(path, "rb");
  if (file == NULL) abort();
  const size_t size = fread(code, 1, sizeof code, file);
  (void)fclose(file);

  chance = digest = seed;
  for (int i = 0; i < kBuffers; ++i) {
    for (int j = 0; j < kWords + kSlack; ++j) buffers[i].words[j] = below(UINT32_MAX);
  }
  for (uint32_t i = 0; i < 2; ++i) {
    VkSpecializationInfo constant = {1, &(VkSpecializationMapEntry){0, 0, 4}, 4,
                                     &(uint32_t){7 + i}};
    layouts[i] =
        make_layout(2, (VkDescriptorSetLayout[]){set_layouts[0], set_layouts[1 + i]}, 12 + 4 * i);
    pipelines[i] =
        make_pipeline(code, size, layouts[i], i * VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, &constant);
  }
  VkDescriptorUpdateTemplateCreateInfo pushing = {
      TYPE(DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO),
      .descriptorUpdateEntryCount = 1,
      .pDescriptorUpdateEntries =
          &(VkDescriptorUpdateTemplateEntry){0, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                             sizeof(VkDescriptorBufferInfo), 0},
      .templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR,
      .descriptorSetLayout = set_layouts[2],
      .pipelineBindPoint = kCompute,
      .pipelineLayout = layouts[1],
      .set = 1};
  MUST(vkCreateDescriptorUpdateTemplate(device, &pushing, NULL, &second_buffer));
  reset_queries();
  record(secondary, kOneDispatch);
  for (int i = 0; i < kCommandBuffers; ++i) record(commands[i], mode);
  for (int i = 0; i < 2; ++i) vkDestroyPipelineLayout(device, layouts[i], NULL);
  for (int i = 0; i < kRepeats; ++i) submit(mode, seed >= 1000 && i == 1);
  MUST(vkQueueWaitIdle(queue));
  add_queries_to_digest(stamps, stamps_used);
  add_queries_to_digest(counts, counts_used);
  vkDestroyDescriptorUpdateTemplate(device, second_buffer, NULL);
  for (int i = 0; i < 2; ++i) vkDestroyPipeline(device, pipelines[i], NULL);
}

int main(void) {
  set_up();
  char line[4096];
  while (fgets(line, sizeof line, stdin) != NULL) {
    char* rest = line;
    const uint32_t seed = strtoul(rest, &rest, 10);
    const Mode mode = strtoul(rest, &rest, 10);
    rest[strcspn(rest, "\n")] = '\0';
    run(seed, mode, rest + 1);
    printf("%u %lu\n", digest, (unsigned long)submissions);
    (void)fflush(stdout);
  }
  tear_down();
}
