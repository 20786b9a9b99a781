// Where a graph can be cut without changing what may run beside what.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace pacue::cuda {

struct Seams {
  // The nodes, each after those that it depends on. Empty if there is no such order.
  std::vector<size_t> order;
  // Places in `order` where every earlier node must end before any later one begins. Kernels in
  // parallel branches may wait for one another, so a seam never separates them.
  std::vector<size_t> places;
};

// Nodes are numbered from 0. In each edge, which is listed once, the second depends on the first.
Seams find_seams(size_t nodes, const std::vector<std::pair<size_t, size_t>>& edges);

}  // namespace pacue::cuda
