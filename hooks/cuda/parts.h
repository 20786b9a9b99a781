// The hook's own copy of a graph, and the smaller graphs that together do what it does.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "context.h"

namespace pacue::cuda {

// Every call needs the graph's context to have been entered.
class Parts {
 public:
  struct Part {
    Graph graph = nullptr;
    Executable executable = nullptr;
    uint64_t span = 0;  // the same for the same run of nodes, however often the graph is copied
  };
  using Nodes = std::unordered_set<Node>;

  // `flags` are those that the application instantiated it with.
  Parts(Context& context, Graph original, uint64_t flags);
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts();

  // Makes up to `most` parts, unless they are there, or says why not. `disabled` are nodes of the
  // original.
  Whole cut(size_t most, const Nodes& disabled, Stream stream);
  const std::vector<Part>& list() const { return parts_; }

  // Repeats a call (executable, node, ...) by which the application changed a node, on the part
  // that has it. `set` changes a node of a graph in the same way, and is null if that is not
  // needed. False if the copy is now out of date.
  bool repeat(const Call& call, int (*set)(Node, const void*));

 private:
  struct Place {
    Executable executable;
    Node node;
  };

  Whole survey();
  bool is_understood(Node node, int kernel_type) const;
  bool split(Graph graph, const std::vector<Node>& nodes, const size_t* first, const size_t* last);
  void drop_parts();

  Context& context_;
  const Driver& driver_;
  const Context::Life life_;
  const uint64_t flags_;
  Graph copy_ = nullptr;
  std::unordered_map<Node, Node> copies_;  // by the original's nodes
  std::optional<Whole> obstacle_;
  std::vector<Node> order_;
  std::vector<size_t> seams_;
  size_t most_ = 0;
  std::vector<Part> parts_;
  std::unordered_map<Node, Place> places_;  // by the copy's nodes
};

}  // namespace pacue::cuda
