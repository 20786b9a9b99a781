#include "seams.h"

#include <algorithm>

namespace pacue::cuda {

Seams find_seams(size_t nodes, const std::vector<std::pair<size_t, size_t>>& edges) {
  std::vector<std::vector<size_t>> before(nodes);
  std::vector<std::vector<size_t>> after(nodes);
  std::vector<size_t> waits(nodes);
  for (const auto& [from, to] : edges) {
    before[to].push_back(from);
    after[from].push_back(to);
    ++waits[to];
  }
  std::vector<size_t> ready;
  for (size_t node = 0; node < nodes; ++node) {
    if (waits[node] == 0) ready.push_back(node);
  }

  // A loose end is a placed node on which no placed node depends. There is a seam where every node
  // that could come next depends on all of them.
  std::vector<bool> loose(nodes);
  size_t loose_ends = 0;
  const auto follows_all = [&](size_t node) {
    const auto count = std::count_if(before[node].begin(), before[node].end(),
                                     [&](size_t earlier) { return loose[earlier]; });
    return static_cast<size_t>(count) == loose_ends;
  };
  Seams seams;
  while (!ready.empty()) {
    if (!seams.order.empty() && std::all_of(ready.begin(), ready.end(), follows_all)) {
      seams.places.push_back(seams.order.size());
    }
    const size_t node = ready.back();
    ready.pop_back();
    seams.order.push_back(node);
    for (const size_t earlier : before[node]) {
      if (loose[earlier]) --loose_ends;
      loose[earlier] = false;
    }
    loose[node] = true;
    ++loose_ends;
    for (const size_t later : after[node]) {
      if (--waits[later] == 0) ready.push_back(later);
    }
  }
  return seams.order.size() == nodes ? seams : Seams{};
}

}  // namespace pacue::cuda
