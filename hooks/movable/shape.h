// What a buffer or an image is, apart from its contents, and how a part of it is copied.
#pragma once

#include "real.h"

namespace pacue::cl::movable {

constexpr cl_mem_flags kKernelAccess = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

// For a buffer, the first of each counts bytes. The pitches are those of the host's side.
struct Box {
  std::array<size_t, 3> origin{0, 0, 0};
  std::array<size_t, 3> region{1, 1, 1};
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
};

struct Shape {
  explicit Shape(cl_mem real);

  bool is_image() const { return description.image_type != CL_MEM_OBJECT_BUFFER; }
  bool uses_host() const { return (flags & CL_MEM_USE_HOST_PTR) != 0; }
  Box whole() const;
  // Where that element is in the application's own memory.
  char* host_at(const std::array<size_t, 3>& origin) const;
  // Throws unless the site could have made it.
  void check_fit(const Site& target, cl_context context, bool has_parent) const;
  // Empty, or over the application's own memory, or over `parent`.
  Real<cl_mem> remake(cl_context context, cl_mem parent) const;

  cl_int write(cl_command_queue queue, cl_mem real, cl_bool blocks, const Box& box,
               const void* host, cl_uint count, const cl_event* waits, cl_event* event) const;
  // Brings the application's own memory up to date.
  void sync_host(cl_command_queue queue, cl_mem real, std::vector<char>& staging) const;
  // A piece at a time, so that the host never holds much of it.
  void copy(cl_command_queue from_queue, cl_mem from, cl_command_queue to_queue, cl_mem to,
            std::vector<char>& staging) const;

  cl_mem_flags flags;
  size_t size;
  size_t offset;
  void* host;
  size_t element = 1;
  cl_image_format format{};
  cl_image_desc description{};

 private:
  void read(cl_command_queue queue, cl_mem real, cl_mem relay, const Box& box, void* to) const;
  template <typename Take>
  void read_pieces(cl_command_queue queue, cl_mem real, std::vector<char>& staging,
                   Take take) const;
};

}  // namespace pacue::cl::movable
