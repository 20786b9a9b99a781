#include "shape.h"

#include <algorithm>

#include "remote_limits.h"

namespace pacue::cl::movable {
namespace {

constexpr size_t kPiece = 4 << 20;
constexpr cl_mem_flags kHostPointer =
    CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR;
constexpr cl_mem_flags kHostAccess =
    CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;

void require_read(cl_int error) {
  if (error == CL_SUCCESS) return;
  throw Refusal{"its memory cannot be read (error " + std::to_string(error) + ")"};
}

// What the host may not touch goes by way of a buffer on the same device.
Real<cl_mem> relay_for(cl_command_queue queue, size_t size) {
  auto* context = value_of<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  return make("allocate its memory", next.clCreateBuffer, context, CL_MEM_READ_WRITE, size,
              nullptr);
}

}  // namespace

Shape::Shape(cl_mem real)
    : flags(value_of<cl_mem_flags>(next.clGetMemObjectInfo, real, CL_MEM_FLAGS)),
      size(value_of<size_t>(next.clGetMemObjectInfo, real, CL_MEM_SIZE)),
      offset(value_of<size_t>(next.clGetMemObjectInfo, real, CL_MEM_OFFSET)),
      host(value_of<void*>(next.clGetMemObjectInfo, real, CL_MEM_HOST_PTR)) {
  description.image_type = value_of<cl_mem_object_type>(next.clGetMemObjectInfo, real, CL_MEM_TYPE);
  if (!is_image()) return;
  const auto length = [&](cl_image_info name) {
    return value_of<size_t>(next.clGetImageInfo, real, name);
  };
  format = value_of<cl_image_format>(next.clGetImageInfo, real, CL_IMAGE_FORMAT);
  element = length(CL_IMAGE_ELEMENT_SIZE);
  description.image_width = length(CL_IMAGE_WIDTH);
  description.image_height = length(CL_IMAGE_HEIGHT);
  description.image_depth = length(CL_IMAGE_DEPTH);
  description.image_array_size = length(CL_IMAGE_ARRAY_SIZE);
  description.image_row_pitch = length(CL_IMAGE_ROW_PITCH);
  description.image_slice_pitch = length(CL_IMAGE_SLICE_PITCH);
}

Box Shape::whole() const {
  const cl_image_desc& image = description;
  switch (image.image_type) {
    case CL_MEM_OBJECT_BUFFER:
      return {{}, {size, 1, 1}};
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
      return {{}, {image.image_width, image.image_array_size, 1}};
    case CL_MEM_OBJECT_IMAGE2D:
      return {{}, {image.image_width, image.image_height, 1}};
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
      return {{}, {image.image_width, image.image_height, image.image_array_size}};
    case CL_MEM_OBJECT_IMAGE3D:
      return {{}, {image.image_width, image.image_height, image.image_depth}};
    default:
      return {{}, {image.image_width, 1, 1}};
  }
}

void Shape::check_fit(const Site& target, cl_context context, bool has_parent) const {
  if (target.remote) check_remote(*this, has_parent, uses_host());
  if (!has_parent && size > target.ask<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
    throw Refusal{"the target cannot allocate " + std::to_string(size >> 20U) +
                  " MiB in one piece"};
  }
  if (offset % std::max(target.ask<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U) != 0) {
    throw Refusal{"one of its sub-buffers is not aligned as the target needs"};
  }
  if (!is_image()) return;
  const auto list = [&](cl_uint room, cl_image_format* formats) {
    cl_uint count = 0;
    next.clGetSupportedImageFormats(context, flags & kKernelAccess, description.image_type, room,
                                    formats, &count);
    return count;
  };
  std::vector<cl_image_format> formats(list(0, nullptr));
  list(formats.size(), formats.data());
  if (std::none_of(formats.begin(), formats.end(), [&](const cl_image_format& offered) {
        return offered.image_channel_order == format.image_channel_order &&
               offered.image_channel_data_type == format.image_channel_data_type;
      })) {
    throw Refusal{"the target lacks the format of one of its images"};
  }
}

Real<cl_mem> Shape::remake(cl_context context, cl_mem parent) const {
  const cl_mem_flags wanted = flags & ~(parent != nullptr ? kHostPointer : CL_MEM_COPY_HOST_PTR);
  void* memory = parent == nullptr && uses_host() ? host : nullptr;
  if (is_image()) {
    cl_image_desc image = description;
    image.buffer = parent;
    if (memory == nullptr) image.image_slice_pitch = 0;
    if (memory == nullptr && (parent == nullptr || image.image_type != CL_MEM_OBJECT_IMAGE2D)) {
      image.image_row_pitch = 0;
    }
    return make("make its image", gated.clCreateImage, context, wanted, &format, &image, memory);
  }
  if (parent == nullptr) {
    return make("allocate its memory", gated.clCreateBuffer, context, wanted, size, memory);
  }
  const cl_buffer_region region{offset, size};
  return make("make its sub-buffer", gated.clCreateSubBuffer, parent, wanted,
              CL_BUFFER_CREATE_TYPE_REGION, &region);
}

cl_int Shape::write(cl_command_queue queue, cl_mem real, cl_bool blocks, const Box& box,
                    const void* from, cl_uint count, const cl_event* waits, cl_event* event) const {
  if (!is_image()) {
    return gated.clEnqueueWriteBuffer(queue, real, blocks, box.origin[0], box.region[0], from,
                                      count, waits, event);
  }
  return gated.clEnqueueWriteImage(queue, real, blocks, box.origin.data(), box.region.data(),
                                   box.row_pitch, box.slice_pitch, from, count, waits, event);
}

void Shape::read(cl_command_queue queue, cl_mem real, cl_mem relay, const Box& box,
                 void* to) const {
  const size_t* at = box.origin.data();
  const size_t* extent = box.region.data();
  const size_t bytes = extent[0] * extent[1] * element;
  if (relay != nullptr) {
    require_read(is_image() ? next.clEnqueueCopyImageToBuffer(queue, real, relay, at, extent, 0, 0,
                                                              nullptr, nullptr)
                            : next.clEnqueueCopyBuffer(queue, real, relay, *at, 0, bytes, 0,
                                                       nullptr, nullptr));
    require_read(
        next.clEnqueueReadBuffer(queue, relay, CL_TRUE, 0, bytes, to, 0, nullptr, nullptr));
  } else if (is_image()) {
    require_read(
        next.clEnqueueReadImage(queue, real, CL_TRUE, at, extent, 0, 0, to, 0, nullptr, nullptr));
  } else {
    require_read(
        next.clEnqueueReadBuffer(queue, real, CL_TRUE, *at, bytes, to, 0, nullptr, nullptr));
  }
}

template <typename Take>
void Shape::read_pieces(cl_command_queue queue, cl_mem real, std::vector<char>& staging,
                        Take take) const {
  const auto [width, height, depth] = whole().region;
  const size_t columns = std::min(width, kPiece / element);
  const size_t rows = std::clamp<size_t>(kPiece / (columns * element), 1, height);
  staging.resize(std::max(staging.size(), columns * rows * element));
  const auto relay =
      (flags & kHostAccess) != 0 ? relay_for(queue, columns * rows * element) : nullptr;
  for (size_t z = 0; z < depth; ++z) {
    for (size_t y = 0; y < height; y += rows) {
      for (size_t x = 0; x < width; x += columns) {
        const Box box{{x, y, z}, {std::min(columns, width - x), std::min(rows, height - y), 1}};
        read(queue, real, relay.get(), box, staging.data());
        take(box);
      }
    }
  }
}

char* Shape::host_at(const std::array<size_t, 3>& origin) const {
  const bool layered = description.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const size_t pitch = layered ? description.image_slice_pitch : description.image_row_pitch;
  const auto [x, y, z] = origin;
  return static_cast<char*>(host) + z * description.image_slice_pitch + y * pitch + x * element;
}

void Shape::sync_host(cl_command_queue queue, cl_mem real, std::vector<char>& staging) const {
  read_pieces(queue, real, staging, [&](const Box& box) {
    const auto [x, y, z] = box.origin;
    const size_t length = box.region[0] * element;
    for (size_t row = 0; row < box.region[1]; ++row) {
      char* to = host_at({x, y + row, z});
      const char* from = staging.data() + row * length;
      if (memcmp(to, from, length) != 0) memcpy(to, from, length);  // it may be read-only
    }
  });
}

void Shape::copy(cl_command_queue from_queue, cl_mem from, cl_command_queue to_queue, cl_mem to,
                 std::vector<char>& staging) const {
  Real<cl_mem> relay;
  const auto put = [&](const Box& box) {
    if ((flags & kHostAccess) == 0)
      return write(to_queue, to, CL_TRUE, box, staging.data(), 0, nullptr, nullptr);
    const size_t bytes = box.region[0] * box.region[1] * element;
    if (!relay) relay = relay_for(to_queue, bytes);  // the first piece is the largest
    const cl_int error = next.clEnqueueWriteBuffer(to_queue, relay.get(), CL_TRUE, 0, bytes,
                                                   staging.data(), 0, nullptr, nullptr);
    if (error != CL_SUCCESS) return error;
    return is_image()
               ? next.clEnqueueCopyBufferToImage(to_queue, relay.get(), to, 0, box.origin.data(),
                                                 box.region.data(), 0, nullptr, nullptr)
               : next.clEnqueueCopyBuffer(to_queue, relay.get(), to, 0, box.origin[0], bytes, 0,
                                          nullptr, nullptr);
  };
  read_pieces(from_queue, from, staging,
              [&](const Box& box) { require(put(box), "take its memory"); });
}

}  // namespace pacue::cl::movable
