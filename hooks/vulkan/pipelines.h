// Keeps what is needed to record an application's commands again, and to slice its dispatches.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "dispatch.h"
#include "spirv.h"

namespace pacue::vk {

// An application may destroy a pipeline layout as soon as it has recorded its commands. The driver
// is told only when no tape or pipeline needs it.
struct Layout {
  Layout(const Device& its_device, VkPipelineLayout its_handle)
      : device(its_device), handle(its_handle) {}
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  ~Layout();

  const Device& device;
  const VkPipelineLayout handle;
  std::atomic<int> destructions{0};  // a driver may give equal layouts one handle
};

// A compute pipeline. The application's own is never changed: slices run from a twin.
class Pipeline {
 public:
  Pipeline(Device& device, VkPipeline handle, const VkComputePipelineCreateInfo& info);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  VkPipeline handle() const { return handle_; }
  // Unlike a handle, never used for another pipeline.
  uint64_t serial() const { return serial_; }

  struct Twin {
    VkPipeline handle = VK_NULL_HANDLE;
    Whole obstacle = Whole::kNoReason;  // why there is none
  };
  // For slices of a dispatch of this size. The first call waits for the driver's compiler.
  Twin twin(const Grid& grid);

 private:
  void read_chain(const void* chain, std::optional<VkPipelineRobustnessCreateInfoEXT>& robustness);
  VkPipeline build(const Code& code) const;

  const Device& device_;
  const VkPipeline handle_;
  const uint64_t serial_;
  bool understood_ = true;
  std::shared_ptr<Code> code_;
  std::shared_ptr<Layout> layout_;
  VkPipelineCreateFlags flags_;
  VkPipelineShaderStageCreateFlags stage_flags_;
  std::string entry_;
  std::vector<VkSpecializationMapEntry> constants_;
  std::vector<char> values_;
  std::optional<VkPipelineRobustnessCreateInfoEXT> robustness_;
  std::optional<VkPipelineRobustnessCreateInfoEXT> stage_robustness_;
  std::optional<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo> subgroup_size_;

  std::mutex mutex_;
  std::optional<Shader> shader_;
  std::map<Grid, VkPipeline> twins_;
};

}  // namespace pacue::vk
