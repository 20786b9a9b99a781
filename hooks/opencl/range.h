// The index space of a launch, and how a run of its work-groups maps onto boxes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace pacue::cl {

using Extent = std::array<size_t, 3>;

inline uint64_t volume(const Extent& extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

struct Range {
  unsigned dimensions = 1;
  Extent offset{0, 0, 0};
  Extent global{1, 1, 1};
  Extent local{1, 1, 1};

  Extent groups() const {
    return {global[0] / local[0], global[1] / local[1], global[2] / local[2]};
  }

  // The largest box that starts at work-group `first`, counted row by row, and holds at most
  // `count` groups: part of a row, whole rows or whole planes.
  Range box(uint64_t first, uint64_t count) const {
    const Extent grid = groups();
    Range part = *this;
    uint64_t stride = 1;
    bool whole_so_far = true;
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      const uint64_t start = first / stride % grid[axis];
      const uint64_t length = whole_so_far ? std::min(grid[axis] - start, count / stride) : 1;
      part.offset[axis] += start * local[axis];
      part.global[axis] = length * local[axis];
      whole_so_far = whole_so_far && length == grid[axis];
      stride *= grid[axis];
    }
    return part;
  }
};

}  // namespace pacue::cl
