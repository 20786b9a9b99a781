// A copy of what the application recorded into a command buffer. The driver gets every command as
// usual. The tape says what the buffer will cost, and lets parts of it be recorded again.
#pragma once

#include <algorithm>
#include <cstddef>

#include "pipelines.h"

namespace pacue::vk {

// Tells work apart for the estimates.
class Workload {
 public:
  void add(uint64_t kernel, uint64_t items);
  void add(const Workload& other);
  // A single kernel is the same one at any size, so that its sizes learn from one another.
  uint64_t kernel() const { return count_ > 1 ? mix(kernels_, sizes_) : kernels_; }
  uint64_t items() const { return std::max<uint64_t>(items_, 1); }

 private:
  uint64_t kernels_ = 0;
  uint64_t sizes_ = 0;
  uint64_t items_ = 0;
  uint64_t count_ = 0;
};

// What a command binds. A later command with an equal binding replaces it.
struct Binding {
  enum class Kind { kNothing, kPipeline, kSets, kConstants };
  Kind kind = Kind::kNothing;
  VkPipelineLayout layout = VK_NULL_HANDLE;
  uint32_t first = 0;  // set or byte
  uint32_t end = 0;
  uint64_t detail = 0;  // the stages of constants, or a hash of the places of pushed descriptors

  bool operator==(const Binding& other) const {
    return kind == other.kind && layout == other.layout && first == other.first &&
           end == other.end && detail == other.detail;
  }
};

struct Command {
  void (*play)(const Device& device, VkCommandBuffer into, const void* arguments);
  const void* arguments;
  Binding binding;
};

// A command that takes time: a dispatch or a transfer. A buffer can be cut after each.
struct Step {
  size_t command = 0;
  uint64_t kernel = 0;
  uint64_t items = 1;
  Pipeline* pipeline = nullptr;  // only for a dispatch whose grid is known
  Grid base{};
  Grid grid{};
};

// The records that a tape refers to.
template <typename Handle, typename Record>
class Kept {
 public:
  // Null if there is none. A buffer mostly uses the same few again, and those take no lock.
  Record* keep(Registry<Handle, Record>& all, Handle handle) {
    constexpr size_t kRecent = 32;
    const auto end = records_.rbegin() + std::min(records_.size(), kRecent);
    const auto found =
        std::find_if(records_.rbegin(), end, [&](const auto& one) { return one.first == handle; });
    return (found != end ? *found : records_.emplace_back(handle, all.find(handle))).second.get();
  }
  void clear() { records_.clear(); }

 private:
  std::vector<std::pair<Handle, std::shared_ptr<Record>>> records_;
};

class Tape {
 public:
  void begin(uint64_t era);
  uint64_t era() const { return era_; }
  // The buffer holds something that cannot be recorded again, and so goes whole.
  void spoil() { spoilt_ = true; }
  bool spoilt() const { return spoilt_; }

  // These describe the command that is added next.
  void bind_pipeline(Device& device, VkPipeline handle);
  void bind(Device& device, const Binding& binding);
  void set_constants(uint32_t offset, uint32_t size, const void* values);
  void add_dispatch(const Grid& base, const Grid& grid);
  void add_indirect_dispatch(uint64_t place);
  void add_transfer(uint64_t kind, uint64_t size);
  void add(decltype(Command::play) play, const void* arguments);
  // One that is not understood, but may take time.
  void add_other(uint64_t kind);

  // Memory that lasts until the tape begins again.
  void* allocate(size_t size);

  const Workload& workload() const { return workload_; }
  const std::vector<Command>& commands() const { return commands_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  void add_step(const Step& step);
  uint64_t bound_kernel() const;

  uint64_t era_ = 0;
  bool spoilt_ = false;
  Workload workload_;
  std::vector<Command> commands_;
  std::vector<Step> steps_;
  Binding next_binding_;

  VkPipeline bound_handle_ = VK_NULL_HANDLE;
  Pipeline* bound_ = nullptr;
  std::array<uint8_t, 64> constants_{};  // the rough size of each word
  size_t constants_used_ = 0;
  Kept<VkPipeline, Pipeline> pipelines_;
  Kept<VkPipelineLayout, Layout> layouts_;

  std::vector<std::vector<std::byte>> blocks_;
  size_t block_ = 0;
  size_t used_ = 0;
};

using Tapes = Registry<VkCommandBuffer, Tape>;

// Null unless everything since the buffer began has been taped.
inline Tape* tape_of(const Device& device, VkCommandBuffer buffer) {
  if (!device.taping()) return nullptr;
  Tape* tape = Tapes::get().peek(buffer);
  return tape != nullptr && tape->era() == device.era ? tape : nullptr;
}

// Those of one pool, or with no pool all the device's.
void drop_tapes(Device& device, VkCommandPool pool);

}  // namespace pacue::vk
