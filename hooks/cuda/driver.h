// CUDA's driver or HIP's runtime, which differ in little but their names.
#pragma once

#include <cstddef>
#include <cstdint>

#include "layout.h"

namespace pacue::cuda {

using Stream = void*;
using Event = void*;
using Graph = void*;
using Node = void*;
using Executable = void*;

// These numbers are the same in both.
constexpr int kNotReady = 600;
constexpr uintptr_t kSharedStream = 1;
constexpr uintptr_t kPerThreadStream = 2;

// Tells a context's streams apart. Their handles do not, since each thread has a default stream.
uintptr_t name_of(Stream stream);

// The functions that the hook itself calls. Those that a driver lacks are null.
struct Driver {
  const char* api = nullptr;
  int integrated_attribute = 0;
  int (*init)(unsigned) = nullptr;
  int (*device_count)(int*) = nullptr;
  int (*current_device)(int*) = nullptr;
  int (*device_name)(char*, int, int) = nullptr;
  int (*device_address)(char*, int, int) = nullptr;
  int (*device_uuid)(void*, int) = nullptr;
  int (*device_memory)(size_t*, int) = nullptr;
  int (*device_attribute)(int*, int, int) = nullptr;
  // In HIP a device stands for its context.
  int (*current_context)(void**) = nullptr;
  int (*set_context)(void*) = nullptr;
  int (*stream_context)(Stream, void**) = nullptr;
  int (*context_id)(void*, unsigned long long*) = nullptr;

  int (*create_event)(Event*, unsigned) = nullptr;
  int (*record_event)(Event, Stream) = nullptr;
  int (*query_event)(Event) = nullptr;
  int (*time_between)(float*, Event, Event) = nullptr;
  int (*destroy_event)(Event) = nullptr;
  int (*wait_for_event)(Stream, Event, unsigned) = nullptr;
  int (*query_stream)(Stream) = nullptr;
  int (*capture_status)(Stream, int*) = nullptr;
  int (*exchange_capture_mode)(int*) = nullptr;
  // (kernel, index, offset, size), for each of the two kinds of handle that a launch accepts.
  using ArgumentInfo = int (*)(void*, size_t, size_t*, size_t*);
  ArgumentInfo function_argument = nullptr;
  ArgumentInfo kernel_argument = nullptr;

  int (*create_graph)(Graph*, unsigned) = nullptr;
  int (*clone_graph)(Graph*, Graph) = nullptr;
  int (*destroy_graph)(Graph) = nullptr;
  int (*graph_nodes)(Graph, Node*, size_t*) = nullptr;
  int (*graph_edges)(Graph, Node*, Node*, size_t*) = nullptr;
  int (*add_empty_node)(Node*, Graph, const Node*, size_t) = nullptr;
  int (*node_type)(Node, int*) = nullptr;
  int (*node_attribute)(Node, int, void*) = nullptr;
  int (*node_in_clone)(Node*, Node, Graph) = nullptr;
  int (*destroy_node)(Node) = nullptr;
  int (*instantiate)(Executable*, Graph, unsigned long long) = nullptr;
  int (*enable_node)(Executable, Node, unsigned) = nullptr;
  int (*upload)(Executable, Stream) = nullptr;
  int (*destroy_executable)(Executable) = nullptr;

  // HIP keeps each thread's last error for the application to read.
  int (*take_last_error)() = nullptr;

  // Whether one of the hook's own calls succeeded. The application does not hear if it did not.
  bool ok(int status) const;
  // Whether work given to the stream would go into a graph, or be refused, instead of running.
  bool captures(Stream stream) const;
  Identity identify(int device) const;
};

// While one exists, this thread's calls go to `context` if that is not null, and do not count as
// unsafe during a capture.
class Entered {
 public:
  Entered(const Driver& driver, void* context);
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered();

 private:
  static constexpr int kRelaxedCapture = 2;

  const Driver& driver_;
  void* before_ = nullptr;
  int mode_ = kRelaxedCapture;
  bool switched_ = false;
};

// For the manager's probe. Returns how many it wrote.
int list_devices(const Driver& driver, Identity* devices, int most);

}  // namespace pacue::cuda
