// Reads a compute shader, to see whether its work-groups can be dispatched a few at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace pacue::vk {

using Grid = std::array<uint32_t, 3>;  // of work-groups

bool has_compute_shader(const uint32_t* words, size_t count);

class Shader {
 public:
  // The code must outlast this.
  explicit Shader(const std::vector<uint32_t>& code);

  // Whether for_slices() computes the same, in any slices that go in order.
  bool sliceable() const { return understood_ && !(loops_ && shares_); }
  // The grid, with 0 for each axis whose size the shader never reads.
  Grid seen_of(const Grid& grid) const;
  // The code, changed to see this grid whatever part of it is dispatched.
  std::vector<uint32_t> for_slices(const Grid& grid) const;

 private:
  static constexpr uint32_t kAllAxes = 3;
  struct Instruction;
  void declare(const Instruction& instruction);
  void decorate(const Instruction& instruction);
  void follow(const Instruction& instruction);

  const std::vector<uint32_t>& code_;
  bool understood_ = true;
  bool loops_ = false;
  bool shares_ = false;  // work-groups can see one another's writes
  std::array<bool, 4> reads_{};
  uint32_t standard_library_ = 0;
  // All by id.
  std::unordered_map<uint32_t, uint32_t> constants_;
  std::unordered_map<uint32_t, uint32_t> component_types_;
  std::unordered_map<uint32_t, uint32_t> axes_;  // of the pointers to the grid's size
};

}  // namespace pacue::vk
