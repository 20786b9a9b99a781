// Mapped pointers, which stay good through a move.
#include "calls.h"
#include "profile.h"
#include "remote_limits.h"

namespace pacue::cl::movable {
namespace {

void* remember(void* pointer, Translation& translation, cl_map_flags flags, const Box& box,
               bool by_reading = false) {
  if (pointer == nullptr) return nullptr;
  Memory& memory = *translation.memory;
  {
    const std::lock_guard lock(memory.mutex);
    memory.mappings.push_back(
        {pointer, flags != CL_MAP_READ, box, here(), by_reading ? nullptr : memory.reals[here()]});
  }
  ++memory.root().maps;
  translation.finish(by_reading ? CL_COMMAND_MAP_IMAGE : 0);
  return pointer;
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint count, const cl_event* waits, cl_event* event,
                 cl_int* error_out) {
  note_transfer(size);
  return served(error_out, [&](cl_int* error) {
    Translation translation;
    void* pointer = translation.call<&T::clEnqueueMapBuffer>(queue, buffer, blocks, flags, offset,
                                                             size, count, waits, event, error);
    return remember(pointer, translation, flags, {{offset, 0, 0}, {size, 1, 1}});
  });
}

// Sets the pitches. A request that is wrong is left to the home, which names the error.
Box box_in_host(const Shape& shape, cl_map_flags flags, const size_t* origin, const size_t* region,
                size_t* row_pitch, size_t* slice_pitch) {
  const cl_image_desc& image = shape.description;
  const bool layered = image.image_type == CL_MEM_OBJECT_IMAGE3D || image.image_array_size != 0;
  const bool writes = (flags & ~cl_map_flags{CL_MAP_READ}) != 0;
  if (origin == nullptr || region == nullptr || row_pitch == nullptr ||
      (layered && slice_pitch == nullptr) || flags > CL_MAP_WRITE_INVALIDATE_REGION ||
      (writes && (shape.flags & CL_MEM_HOST_READ_ONLY) != 0)) {
    throw Refusal{"it maps an image in a way that only its own device can judge"};
  }
  const Box box{{origin[0], origin[1], origin[2]},
                {region[0], region[1], region[2]},
                image.image_row_pitch,
                layered ? image.image_slice_pitch : 0};
  *row_pitch = box.row_pitch;
  if (slice_pitch != nullptr) *slice_pitch = box.slice_pitch;
  return box;
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                const size_t* origin, const size_t* region, size_t* row_pitch, size_t* slice_pitch,
                cl_uint count, const cl_event* waits, cl_event* event, cl_int* error_out) {
  return served(error_out, [&](cl_int* error) -> void* {
    Translation translation;
    if (site(here()).remote) check_remote_mapping(Shape(translation.real(image)), region);
    // Such a mapping has to be in the application's own memory, and rusticl's is not.
    const auto memory = here() == kHome || site(here()).remote ? nullptr : Memory::find(image);
    if (memory && memory->shape && memory->shape->is_image() && memory->shape->host != nullptr) {
      const Shape& shape = *memory->shape;
      const Box box = box_in_host(shape, flags, origin, region, row_pitch, slice_pitch);
      void* pointer = shape.host_at(box.origin);
      *error = translation.call<&T::clEnqueueReadImage>(queue, image, blocks, origin, region,
                                                        box.row_pitch, box.slice_pitch, pointer,
                                                        count, waits, event);
      return remember(*error == CL_SUCCESS ? pointer : nullptr, translation, flags, box, true);
    }
    void* pointer =
        translation.call<&T::clEnqueueMapImage>(queue, image, blocks, flags, origin, region,
                                                row_pitch, slice_pitch, count, waits, event, error);
    if (pointer == nullptr) return nullptr;
    return remember(pointer, translation, flags,
                    {{origin[0], origin[1], origin[2]},
                     {region[0], region[1], region[2]},
                     *row_pitch,
                     slice_pitch != nullptr ? *slice_pitch : 0});
  });
}

// A mapping of a real object that a move has left behind.
struct Stranded {
  Mapping mapping;
  std::shared_ptr<Context> context;
  cl_command_queue courier;

  ~Stranded() {
    if (!mapping.real) return;
    next.clEnqueueUnmapMemObject(courier, mapping.real.get(), mapping.pointer, 0, nullptr, nullptr);
    next.clFinish(courier);
  }
};

// What the application wrote goes to the real object of today.
cl_int unmap_stranded(Translation& translation, const Mapping& mapping, cl_command_queue handle,
                      cl_uint count, const cl_event* waits, cl_event* event) {
  const auto memory = translation.memory;
  cl_command_queue queue = translation.real(handle);
  translation.real(count);
  const cl_event* real_waits = translation.real(waits);
  cl_event end = nullptr;
  const cl_int error =
      mapping.writes ? memory->shape->write(queue, memory->reals[here()].get(), CL_FALSE,
                                            mapping.box, mapping.pointer, count, real_waits, &end)
                     : gated.clEnqueueMarkerWithWaitList(queue, count, real_waits, &end);
  if (error != CL_SUCCESS) return error;
  if (cl_event* out = translation.real(event)) gated.clRetainEvent(*out = end);
  translation.finish(CL_COMMAND_UNMAP_MEM_OBJECT);
  gated.clFlush(queue);
  const auto& context = memory->context;
  add_loose_end(own(end), std::shared_ptr<Stranded>(
                              new Stranded{mapping, context, context->courier(mapping.site)}));
  return error;
}

cl_int unmap(cl_command_queue queue, cl_mem handle, void* pointer, cl_uint count,
             const cl_event* waits, cl_event* event) {
  return served([&] {
    Translation translation;
    cl_mem real = translation.real(handle);
    const auto memory = translation.memory;
    std::list<Mapping> taken;
    if (memory) {
      const std::lock_guard lock(memory->mutex);
      auto& all = memory->mappings;
      const auto found = std::find_if(all.begin(), all.end(),
                                      [&](const Mapping& one) { return one.pointer == pointer; });
      if (found != all.end()) taken.splice(taken.end(), all, found);
    }
    cl_int error = CL_SUCCESS;
    if (!taken.empty() && taken.front().real.get() != real) {
      error = unmap_stranded(translation, taken.front(), queue, count, waits, event);
    } else {
      error = translation.call<&T::clEnqueueUnmapMemObject>(queue, handle, pointer, count, waits,
                                                            event);
      if (error == CL_SUCCESS) translation.finish();
    }
    if (taken.empty()) return error;
    if (error == CL_SUCCESS) {
      if (--memory->root().maps == 0) memory->root().used_while_mapped = false;
    } else {
      const std::lock_guard lock(memory->mutex);
      memory->mappings.splice(memory->mappings.begin(), taken);
    }
    return error;
  });
}

}  // namespace

void install_mappings(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = guarded<map_buffer>;
  table.clEnqueueMapImage = guarded<map_image>;
  table.clEnqueueUnmapMemObject = guarded<unmap>;
}

}  // namespace pacue::cl::movable
