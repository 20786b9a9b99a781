// What CUDA's and HIP's entry points do. `load` gives the driver in question.
#pragma once

#include <pthread.h>

#include <string>

#include "runtime.h"

namespace pacue::cuda {

using Dimensions = std::array<uint32_t, 6>;  // of the grid, then of a block

inline uint64_t threads(const Dimensions& dimensions) {
  uint64_t product = 1;
  for (const uint32_t size : dimensions) product *= size;
  return product;
}

// The ways in which a launch is written down.

// (function, six dimensions, shared memory, stream, arguments[, extra], ...)
template <bool has_extra>
Kernel spelled_out(const Call& call) {
  Dimensions dimensions{};
  for (size_t i = 0; i < dimensions.size(); ++i) dimensions[i] = call.get<uint32_t>(i + 1);
  return {call.words[0], threads(dimensions), call.get<Stream>(8), call.get<void**>(9),
          has_extra ? call.get<void**>(10) : nullptr};
}

// (configuration, function, arguments[, extra])
template <bool has_extra>
Kernel configured(const Call& call) {
  struct Configuration {
    Dimensions dimensions;
    uint32_t shared_memory;
    Stream stream;
  };
  const auto* given = call.get<const Configuration*>(0);
  if (given == nullptr) return {};
  return {call.words[1], threads(given->dimensions), given->stream, call.get<void**>(2),
          has_extra ? call.get<void**>(3) : nullptr};
}

// (launches, count, ...), one for each device. The first stands for all, since they run together.
template <size_t words_before_stream>
Kernel listed(const Call& call) {
  struct Parameters {
    Word function;
    Dimensions dimensions;
    std::array<Word, words_before_stream> unused;
    Stream stream;
  };
  const auto* first = call.get<const Parameters*>(0);
  if (first == nullptr || call.get<uint32_t>(1) == 0) return {};
  return {first->function, threads(first->dimensions), first->stream};
}

// (function), set up by earlier calls
inline Kernel prepared(const Call& call) { return {call.words[0], 1, nullptr}; }

template <Driver (*load)()>
struct Handlers {
  static Runtime& runtime() {
    static Runtime* const instance = [] {
      static auto* const made = new Runtime(load());
      pthread_atfork([] { made->before_fork(); }, [] { made->after_fork(false); },
                     [] { made->after_fork(true); });
      return made;
    }();
    return *instance;
  }

  // In the variants for `per_thread` streams, no stream means the thread's own.
  template <bool per_thread>
  static Stream resolve(Stream stream) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return per_thread && stream == nullptr ? reinterpret_cast<Stream>(kPerThreadStream) : stream;
  }

  template <Kernel (*describe)(const Call&), bool per_thread = false>
  static void launch(Call& call) {
    Kernel kernel = describe(call);
    kernel.stream = resolve<per_thread>(kernel.stream);
    runtime().launch(call, kernel);
  }
  // For a call whose argument at `index` is its stream.
  template <void (Runtime::*action)(Call&, Stream), size_t index, bool per_thread = false>
  static void on_stream(Call& call) {
    (runtime().*action)(call, resolve<per_thread>(call.get<Stream>(index)));
  }
  static void blocking_copy(Call& call) { runtime().blocking_copy(call); }
  static void drain_context(Call& call) { runtime().drain(call, nullptr); }
  static void wait(Call& call) {
    const Gate::Blocked blocked;
    call.make();
  }
  static void destroy_stream(Call& call) { runtime().destroy_stream(call); }
  template <Runtime::Doomed which>
  static void destroy(Call& call) {
    runtime().destroy_context(call, which);
  }

  static void instantiate(Call& call) { runtime().instantiate(call, 0); }
  static void instantiate_with_flags(Call& call) { runtime().instantiate(call, call.words[2]); }
  static void destroy_graph(Call& call) { runtime().destroy_graph(call); }
  // (executable, graph, ...). One that fails may have been applied in part.
  static void update(Call& call) {
    const auto graph = runtime().graph(call);
    if (graph) call.make() == 0 ? graph->update(call.get<Graph>(1)) : graph->lose_track();
  }
  // (executable, node, parameters, ...), where the function `name` does the same to a graph's node.
  template <const char* name>
  static void set_node(Call& call) {
    static const auto set = reinterpret_cast<int (*)(Node, const void*)>(next_definition(name));
    const auto graph = runtime().graph(call);
    if (graph) call.make() == 0 ? graph->set_node(call, set) : graph->lose_track();
  }
  static void enable_node(Call& call) {
    const auto graph = runtime().graph(call);
    if (graph && call.make() == 0) graph->enable_node(call);
  }
  // Any other change to an executable.
  static void change(Call& call) {
    if (const auto graph = runtime().graph(call)) graph->lose_track();
  }
};

// (name, where to put it, version, flags, ...). The variant for per-thread streams has `suffix`.
// `name` is that of the exported function which the driver gives for this version.
void get_address(Call& call, const std::string& name, const char* suffix);

// A function whose argument at `index` is a stream, and its variant for per-thread streams.
#define PACUE_ON_STREAM(name, suffix, action, index)            \
  PACUE_INTERPOSE(name, On::on_stream<&Runtime::action, index>) \
  PACUE_INTERPOSE(name##suffix, On::on_stream<&Runtime::action, index, true>)
// A change to an executable's node, which `setter` makes to a graph's.
#define PACUE_SET_NODE(name, setter)                   \
  static constexpr char setter_for_##name[] = #setter; \
  PACUE_INTERPOSE(name, On::set_node<setter_for_##name>)

}  // namespace pacue::cuda
