// What the hook does with each kind of call, for one driver.
#pragma once

#include <map>

#include "graphs.h"

namespace pacue::cuda {

class Runtime {
 public:
  // Which contexts a call may destroy.
  enum class Doomed { kByHandle, kPrimaryOfDevice, kCurrent, kAny };

  explicit Runtime(const Driver& driver) : driver_(driver) {}

  void launch(Call& call, const Kernel& kernel);
  void launch_graph(Call& call, Stream stream);
  // Any other command that takes time in a stream.
  void copy(Call& call, Stream stream);
  void blocking_copy(Call& call);
  void drain(Call& call, Stream stream);

  void begin_capture(Call& call, Stream stream);
  void end_capture(Call& call, Stream stream);
  void wait_for_event(Call& call, Stream stream);
  void destroy_stream(Call& call);
  void destroy_context(Call& call, Doomed which);

  // (where to put the executable, graph, ...)
  void instantiate(Call& call, uint64_t flags);
  // (executable, ...). Null if the hook did not see it made.
  std::shared_ptr<ExecutableGraph> graph(const Call& call);
  void destroy_graph(Call& call);

  // Round a fork. The child has no use of its parent's objects.
  void before_fork() { mutex_.lock(); }
  void after_fork(bool child);

 private:
  // With no stream, or a default one, that is the thread's.
  Context* context_of(Stream stream);
  // Null also if the stream is being captured, since that work runs later, with its graph.
  Context* context_to_run(Stream stream);
  void pass_gate(Call& call, Context& context, const Kernel& kernel, uint64_t identity);
  void may_capture(Call& call, Context& context, Stream stream, bool begins);

  const Driver driver_;
  std::mutex mutex_;  // for the two maps; not held across a call to the driver
  std::map<std::pair<void*, int>, Context*> contexts_;
  std::unordered_map<Executable, std::shared_ptr<ExecutableGraph>> graphs_;
  std::atomic<uint64_t> generation_{0};  // of the handles that threads remember
};

}  // namespace pacue::cuda
