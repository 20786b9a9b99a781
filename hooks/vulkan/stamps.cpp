#include "stamps.h"

#include <algorithm>

namespace pacue::vk {
namespace {

constexpr uint32_t kPairsInBlock = 16;
constexpr uint32_t kQueriesInBlock = 2 * kPairsInBlock;
constexpr uint64_t kUnwritten = UINT64_MAX;

// A device may write a timestamp in two halves.
bool written(const uint64_t& stamp) { return load(stamp) >> 32U != kUnwritten >> 32U; }

}  // namespace

Stamps::Bracket::~Bracket() {
  const std::lock_guard lock(stamps_->mutex_);
  stamps_->spare_.insert(stamps_->spare_.end(), pairs_.begin(), pairs_.end());
}

bool Stamps::Bracket::ended() const {
  const std::lock_guard lock(stamps_->mutex_);
  const Ns time = now();
  const auto ran = [](const Pair& pair) {
    return written(pair.times[0]) && written(pair.times[1]);
  };
  if (stamps_->closed_ || std::all_of(pairs_.begin(), pairs_.end(), ran)) return true;
  unended_at_ = time;
  return false;
}

std::optional<Span> Stamps::Bracket::span() const {
  Stamps& stamps = *stamps_;
  const std::lock_guard lock(stamps.mutex_);
  if (stamps.closed_ || pairs_.empty()) return {};
  const uint64_t first = load(pairs_.front().times[0]);
  const uint64_t last = load(pairs_.back().times[1]);
  // The clocks drift, and the device's may be reset, but the end lay between two looks.
  const Ns time = now();
  const Ns expected = stamps.known_time_ != 0
                          ? stamps.known_time_ + stamps.length(stamps.known_stamp_, last)
                          : time;
  Span span;
  span.end = std::clamp(expected, unended_at_, time);
  span.start = std::max(made_at_, span.end - stamps.length(first, last));
  for (const Pair& pair : pairs_)
    span.used += stamps.length(load(pair.times[0]), load(pair.times[1]));
  span.used = std::min(span.used, time - made_at_);
  stamps.known_stamp_ = last;
  stamps.known_time_ = span.end;
  if (listener_) listener_(span.used);
  return span;
}

Ns Stamps::length(uint64_t from, uint64_t to) const {
  const uint64_t mask = UINT64_MAX >> (64 - device_.families[family_].timestampValidBits);
  return static_cast<Ns>(
      std::min(static_cast<double>((to - from) & mask) * device_.tick, 3600.0 * kSecond));
}

std::shared_ptr<Stamps::Bracket> Stamps::take(size_t batches) {
  std::vector<Pair> pairs;
  const std::lock_guard lock(mutex_);
  while (spare_.size() < batches && !broken_) broken_ = !grow();
  if (spare_.size() >= batches) {
    pairs.assign(spare_.end() - static_cast<int>(batches), spare_.end());
    spare_.resize(spare_.size() - batches);
  }
  for (const Pair& pair : pairs) std::fill_n(pair.times, 2, kUnwritten);
  return std::make_shared<Bracket>(shared_from_this(), std::move(pairs));
}

bool Stamps::grow() {
  VkDevice handle = device_.handle;
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                     family_};
  if (commands_ == VK_NULL_HANDLE &&
      device_.CreateCommandPool(handle, &pool, nullptr, &commands_) != VK_SUCCESS) {
    commands_ = VK_NULL_HANDLE;
    return false;
  }
  Block& block = blocks_.emplace_back();
  const VkQueryPoolCreateInfo queries{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                      VK_QUERY_TYPE_TIMESTAMP, kQueriesInBlock};
  const VkCommandBufferAllocateInfo wanted{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           commands_, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                           kQueriesInBlock};
  std::array<VkCommandBuffer, kQueriesInBlock> buffers{};
  uint64_t* times = map_memory(block);
  if (times == nullptr ||
      device_.CreateQueryPool(handle, &queries, nullptr, &block.queries) != VK_SUCCESS ||
      device_.AllocateCommandBuffers(handle, &wanted, buffers.data()) != VK_SUCCESS) {
    return false;
  }
  for (VkCommandBuffer buffer : buffers) device_.adopt(handle, buffer);
  for (uint32_t query = 0; query < kQueriesInBlock; query += 2) {
    const Pair pair{buffers[query], buffers[query + 1], times + query};
    if (!record(block, query, pair)) return false;
    spare_.push_back(pair);
  }
  return true;
}

uint64_t* Stamps::map_memory(Block& block) {
  VkDevice handle = device_.handle;
  const VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0,
                                  kQueriesInBlock * sizeof(uint64_t),
                                  VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (device_.CreateBuffer(handle, &buffer, nullptr, &block.buffer) != VK_SUCCESS) return nullptr;
  VkMemoryRequirements needs{};
  device_.GetBufferMemoryRequirements(handle, block.buffer, &needs);
  // Every device has such a type, and lists the plainest first.
  constexpr VkMemoryPropertyFlags kShared =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkMemoryAllocateInfo memory{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size};
  for (uint32_t type = device_.memory.memoryTypeCount; type-- > 0;) {
    if ((needs.memoryTypeBits >> type & 1U) != 0 &&
        (device_.memory.memoryTypes[type].propertyFlags & kShared) == kShared) {
      memory.memoryTypeIndex = type;
    }
  }
  void* mapped = nullptr;
  const bool ready =
      device_.AllocateMemory(handle, &memory, nullptr, &block.memory) == VK_SUCCESS &&
      device_.BindBufferMemory(handle, block.buffer, block.memory, 0) == VK_SUCCESS &&
      device_.MapMemory(handle, block.memory, 0, VK_WHOLE_SIZE, 0, &mapped) == VK_SUCCESS;
  return ready ? static_cast<uint64_t*>(mapped) : nullptr;
}

bool Stamps::record(const Block& block, uint32_t first_query, const Pair& pair) {
  // A pair is used again once its timestamps show, which is before any fence says that it may be.
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  if (device_.BeginCommandBuffer(pair.before, &begin) != VK_SUCCESS ||
      device_.BeginCommandBuffer(pair.after, &begin) != VK_SUCCESS) {
    return false;
  }
  // At the last stage, so that the first one too comes after the batch's semaphores, such as
  // vsync's.
  constexpr auto kStage = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  device_.CmdResetQueryPool(pair.before, block.queries, first_query, 2);
  device_.CmdWriteTimestamp(pair.before, kStage, block.queries, first_query);
  device_.CmdWriteTimestamp(pair.after, kStage, block.queries, first_query + 1);
  device_.CmdCopyQueryPoolResults(pair.after, block.queries, first_query, 2, block.buffer,
                                  first_query * sizeof(uint64_t), sizeof(uint64_t),
                                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  const VkMemoryBarrier shown{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                              VK_ACCESS_TRANSFER_WRITE_BIT,
                              VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
  device_.CmdPipelineBarrier(pair.after, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
                             &shown, 0, nullptr, 0, nullptr);
  return device_.EndCommandBuffer(pair.before) == VK_SUCCESS &&
         device_.EndCommandBuffer(pair.after) == VK_SUCCESS;
}

void Stamps::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  device_.DestroyCommandPool(device_.handle, commands_, nullptr);
  for (const Block& block : blocks_) {
    device_.DestroyQueryPool(device_.handle, block.queries, nullptr);
    device_.DestroyBuffer(device_.handle, block.buffer, nullptr);
    device_.FreeMemory(device_.handle, block.memory, nullptr);
  }
}

}  // namespace pacue::vk
