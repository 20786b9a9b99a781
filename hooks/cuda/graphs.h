// An executable graph: follows the application's changes to it, and launches it whole or in parts.
#pragma once

#include "parts.h"

namespace pacue::cuda {

class ExecutableGraph {
 public:
  ExecutableGraph(Context& context, Graph graph, uint64_t flags);
  ExecutableGraph(const ExecutableGraph&) = delete;
  ExecutableGraph& operator=(const ExecutableGraph&) = delete;
  ~ExecutableGraph();

  // The driver has a way to change graphs that the hook does not follow, so none is cut any more.
  static void distrust();
  // A stream's handle may now come back as another's.
  static void stream_destroyed();

  // These follow a call that succeeded, but for lose_track().
  void update(Graph graph);
  void set_node(const Call& call, int (*set)(Node, const void*));
  void enable_node(const Call& call);
  // It goes whole until its next update.
  void lose_track();

  // Makes the call (executable, stream), or one like it for each part.
  void launch(Call& call, Context& on, Stream stream);
  bool belongs_to(const void* context) const { return context == context_.handle; }

 private:
  using Place = std::pair<uintptr_t, uint64_t>;  // a stream, and how many were destroyed before

  void copy(Graph graph);
  void drop_copy();
  Whole prepare(Context& on, Stream stream);
  size_t choose_part_count();
  bool launch_parts(Call& call, Stream stream);

  Context& context_;
  const uint64_t flags_;
  const uint64_t identity_;
  std::mutex mutex_;
  std::unique_ptr<Parts> parts_;
  Parts::Nodes disabled_;
  std::optional<Place> last_place_;
  // Round its latest launch, if that was in parts.
  Context::Mark began_;
  Context::Mark ended_;
  size_t most_parts_ = 0;
  size_t asked_ = 0;
};

}  // namespace pacue::cuda
