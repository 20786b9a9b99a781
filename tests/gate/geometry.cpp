// The slicer's geometry, callable from the tests.
#include "range.h"

// Replaces the offset, global size and local size in `extents` with those of the box.
extern "C" void box(pacue::cl::Extent* extents, int64_t first, int64_t count) {
  const auto part = pacue::cl::Range{3, extents[0], extents[1], extents[2]}.box(first, count);
  extents[0] = part.offset;
  extents[1] = part.global;
}
