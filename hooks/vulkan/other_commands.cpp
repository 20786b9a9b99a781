// Notices every command that cannot be taped, including those newer than this layer.
#include <algorithm>
#include <string>
#include <string_view>

#include "tape.h"

namespace pacue::vk {
namespace {

// These act only inside a render pass, whose beginning is noticed. They are most of what a game
// records, and go straight to the driver.
// clang-format off
constexpr std::array kOnlyForDrawing{
    "Draw", "BindVertexBuffers", "BindIndexBuffer", "ClearAttachments", "NextSubpass", "EndRender",
    "SetViewport", "SetScissor", "SetDepth", "SetStencil", "SetBlend", "SetColor", "SetCullMode",
    "SetFrontFace", "SetPrimitive", "SetLine", "SetRasteriz", "SetVertexInput", "SetPolygonMode",
    "SetSample", "SetAlphaTo", "SetLogicOp", "SetPatchControlPoints"};
// clang-format on

bool begins(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

// Takes more arguments of both kinds than any command does, and so passes on whichever registers
// and stack words the real ones are in.
template <size_t slot, typename... Words>
uintptr_t pass_on(VkCommandBuffer buffer, Words... words) {
  const Device& device = device_of(buffer);
  if (Tape* tape = tape_of(device, buffer)) tape->add_other(slot);
  using Next = uintptr_t (*)(VkCommandBuffer, Words...);
  return reinterpret_cast<Next>(device.other_commands[slot].load())(buffer, words...);
}

template <size_t... slots>
PFN_vkVoidFunction watcher(size_t slot, std::index_sequence<slots...>) {
  using I = uintptr_t;
  using F = double;
  static constexpr std::array kAll{&pass_on<slots, I, I, I, I, I, I, I, I, I, I, I, I, I, I, I, I,
                                            I, F, F, F, F, F, F, F, F>...};
  return reinterpret_cast<PFN_vkVoidFunction>(kAll[slot]);
}

// A name has the same slot on every device.
size_t slot_of(std::string_view name) {
  static std::mutex mutex;
  static auto& names = *new std::vector<std::string>;
  const std::lock_guard lock(mutex);
  const size_t slot = std::find(names.begin(), names.end(), name) - names.begin();
  if (slot == names.size()) names.emplace_back(name);
  return slot;
}

}  // namespace

PFN_vkVoidFunction watch_other_command(Device& device, const char* name, PFN_vkVoidFunction next) {
  constexpr std::string_view kPrefix = "vkCmd";
  if (!kSeesAllCommands || !begins(name, kPrefix)) return next;
  const auto matches = [&](const char* start) { return begins(name + kPrefix.size(), start); };
  if (std::any_of(kOnlyForDrawing.begin(), kOnlyForDrawing.end(), matches)) return next;
  const size_t slot = slot_of(name);
  if (slot >= kMostOtherCommands) {
    device.misses_commands = true;
    return next;
  }
  device.other_commands[slot] = next;
  return watcher(slot, std::make_index_sequence<kMostOtherCommands>());
}

}  // namespace pacue::vk
