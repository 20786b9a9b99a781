#include "pipelines.h"

namespace pacue::vk {
namespace {

constexpr size_t kMostTwins = 16;
// These change how a pipeline is made, and not what it is.
constexpr VkPipelineCreateFlags kDroppedFlags =
    VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT | VK_PIPELINE_CREATE_DERIVATIVE_BIT |
    VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
    VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT | VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
constexpr VkPipelineCreateFlags kKeptFlags =
    VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;

std::atomic<uint64_t> last_serial{0};

std::shared_ptr<Code> code_of(const VkShaderModuleCreateInfo& info) {
  const size_t count = info.codeSize / sizeof(uint32_t);
  if (!has_compute_shader(info.pCode, count)) return nullptr;
  return std::make_shared<Code>(info.pCode, info.pCode + count);
}

template <typename Structure>
void link(std::optional<Structure>& structure, const void*& chain) {
  if (structure) structure->pNext = const_cast<void*>(std::exchange(chain, &*structure));
}

VkResult create_module(VkDevice handle, const VkShaderModuleCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  Device& device = device_of(handle);
  const VkResult result = device.CreateShaderModule(handle, info, allocator, module);
  if (result != VK_SUCCESS || !device.taping() || info->pNext != nullptr) return result;
  if_memory_allows([&] {
    if (auto code = code_of(*info)) device.modules.add(*module, std::move(code));
  });
  return result;
}

VkResult create_layout(VkDevice handle, const VkPipelineLayoutCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkPipelineLayout* layout) {
  Device& device = device_of(handle);
  const VkResult result = device.CreatePipelineLayout(handle, info, allocator, layout);
  // The application's allocator may be gone by the time that the layer lets go.
  if (result != VK_SUCCESS || allocator != nullptr) return result;
  if_memory_allows([&] {
    if (device.layouts.find(*layout)) return device.layouts.count(*layout, 1);
    device.layouts.add(*layout, std::make_shared<Layout>(device, *layout));
  });
  return result;
}

void destroy_layout(VkDevice handle, VkPipelineLayout layout,
                    const VkAllocationCallbacks* allocator) noexcept {
  Device& device = device_of(handle);
  const auto kept = device.layouts.find(layout);
  if (!kept) return device.DestroyPipelineLayout(handle, layout, allocator);
  ++kept->destructions;
  device.layouts.remove(layout);
}

VkResult create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos,
                          const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  Device& device = device_of(handle);
  const VkResult result =
      device.CreateComputePipelines(handle, cache, count, infos, allocator, pipelines);
  for (uint32_t index = 0; result == VK_SUCCESS && device.taping() && index < count; ++index) {
    if_memory_allows([&] {
      device.pipelines.add(pipelines[index],
                           std::make_shared<Pipeline>(device, pipelines[index], infos[index]));
    });
  }
  return result;
}

}  // namespace

Layout::~Layout() {
  while (destructions-- > 0) device.DestroyPipelineLayout(device.handle, handle, nullptr);
}

Pipeline::Pipeline(Device& device, VkPipeline handle, const VkComputePipelineCreateInfo& info)
    : device_(device),
      handle_(handle),
      serial_(++last_serial),
      code_(device.modules.find(info.stage.module)),
      layout_(device.layouts.find(info.layout)),
      flags_(info.flags & ~kDroppedFlags),
      stage_flags_(info.stage.flags),
      entry_(info.stage.pName) {
  if (const VkSpecializationInfo* given = info.stage.pSpecializationInfo) {
    constants_.assign(given->pMapEntries, given->pMapEntries + given->mapEntryCount);
    const auto* values = static_cast<const char*>(given->pData);
    values_.assign(values, values + given->dataSize);
  }
  read_chain(info.pNext, robustness_);
  read_chain(info.stage.pNext, stage_robustness_);
  understood_ = understood_ && layout_ && (flags_ & ~kKeptFlags) == 0 && device.has_dispatch_base;
}

void Pipeline::read_chain(const void* chain,
                          std::optional<VkPipelineRobustnessCreateInfoEXT>& robustness) {
  for (const auto* at = static_cast<const VkBaseInStructure*>(chain); at != nullptr;
       at = at->pNext) {
    switch (at->sType) {
      case VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT:
        robustness = *reinterpret_cast<const VkPipelineRobustnessCreateInfoEXT*>(at);
        break;
      case VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO:
        subgroup_size_ = *reinterpret_cast<const decltype(subgroup_size_)::value_type*>(at);
        break;
      case VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO:
        if (!code_) code_ = code_of(*reinterpret_cast<const VkShaderModuleCreateInfo*>(at));
        break;
      case VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO:
      case VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT:
        break;
      default:
        understood_ = false;
    }
  }
}

Pipeline::~Pipeline() {
  for (const auto& [grid, twin] : twins_) device_.DestroyPipeline(device_.handle, twin, nullptr);
}

Pipeline::Twin Pipeline::twin(const Grid& grid) {
  if (!code_) return {VK_NULL_HANDLE, Whole::kNoSource};
  const std::lock_guard lock(mutex_);
  if (!shader_) shader_.emplace(*code_);
  if (!understood_ || !shader_->sliceable()) return {VK_NULL_HANDLE, Whole::kUnproven};
  const Grid seen = shader_->seen_of(grid);
  if (twins_.count(seen) == 0) {
    if (twins_.size() == kMostTwins) return {VK_NULL_HANDLE, Whole::kUnproven};
    VkPipeline& made = twins_[seen];
    made = build(shader_->for_slices(grid));
  }
  return {twins_[seen], twins_[seen] != VK_NULL_HANDLE ? Whole::kNoReason : Whole::kUnproven};
}

VkPipeline Pipeline::build(const Code& code) const {
  const VkShaderModuleCreateInfo source{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        code.size() * sizeof(uint32_t), code.data()};
  VkShaderModule module = VK_NULL_HANDLE;
  if (device_.CreateShaderModule(device_.handle, &source, nullptr, &module) != VK_SUCCESS)
    return VK_NULL_HANDLE;
  const VkSpecializationInfo constants{static_cast<uint32_t>(constants_.size()), constants_.data(),
                                       values_.size(), values_.data()};
  VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
  info.flags = flags_ | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                nullptr,
                stage_flags_,
                VK_SHADER_STAGE_COMPUTE_BIT,
                module,
                entry_.c_str(),
                constants_.empty() ? nullptr : &constants};
  info.layout = layout_->handle;
  auto robustness = robustness_;
  auto stage_robustness = stage_robustness_;
  auto subgroup_size = subgroup_size_;
  link(robustness, info.pNext);
  link(stage_robustness, info.stage.pNext);
  link(subgroup_size, info.stage.pNext);
  VkPipeline twin = VK_NULL_HANDLE;
  const VkResult result =
      device_.CreateComputePipelines(device_.handle, VK_NULL_HANDLE, 1, &info, nullptr, &twin);
  device_.DestroyShaderModule(device_.handle, module, nullptr);
  return result == VK_SUCCESS ? twin : VK_NULL_HANDLE;
}

std::vector<Replacement> pipeline_entries() {
  return {{"vkCreateShaderModule", create_module},
          {"vkDestroyShaderModule",
           destroy<&Device::DestroyShaderModule, &Device::modules, VkShaderModule>},
          {"vkCreatePipelineLayout", create_layout},
          {"vkDestroyPipelineLayout", destroy_layout},
          {"vkCreateComputePipelines", create_pipelines},
          {"vkDestroyPipeline", destroy<&Device::DestroyPipeline, &Device::pipelines, VkPipeline>}};
}

}  // namespace pacue::vk
