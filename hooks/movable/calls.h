// Takes a call with the application's handles to the driver where the application now is.
#pragma once

#include <tuple>

#include "door.h"
#include "objects.h"

namespace pacue::cl::movable {

// From outside the door. Says whether the application is at home now.
bool come_home(const std::string& why);
void note_thread();
// For a refusal that going home cannot mend.
void explain(const std::string& why);

// Whatever fails away from home is tried again at home, so its errors are the home's too.
template <typename Attempt>
cl_int served(Attempt attempt) {
  note_thread();
  for (;;) {
    cl_int error = CL_INVALID_OPERATION;
    std::string why;
    {
      const door::Pass pass;
      try {
        error = attempt();
      } catch (const Refusal& refusal) {
        why = refusal.why;
      }
      if (error == CL_SUCCESS || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ||
          here() == kHome) {
        if (!why.empty()) explain(why);
        return error;
      }
    }
    if (why.empty()) why = "the target failed a call (error " + std::to_string(error) + ")";
    if (!come_home(why)) return error;
  }
}

// The same for a call that makes something. `attempt` is given the place for its error.
template <typename Attempt>
auto served(cl_int* error_out, Attempt attempt) {
  decltype(attempt(error_out)) made = nullptr;
  const cl_int outcome = served([&] {
    cl_int error = CL_SUCCESS;
    made = attempt(&error);
    return error;
  });
  if (error_out != nullptr) *error_out = outcome;
  return made;
}

// Keeps a context at home from now on.
void pin(Context* context, const char* why);

// One call's arguments, by type. A bad handle becomes null, and the driver names the error.
class Translation {
 public:
  explicit Translation(size_t number = here()) : site_(number) {}

  template <auto entry, typename... Args>
  auto call(Args... arguments) {
    if (site_ != kHome && site(site_).driver().*entry == nullptr) {
      throw Refusal{"the target's driver lacks a function that it calls"};
    }
    return std::apply(gated.*entry, std::tuple<Args...>{real(arguments)...});
  }
  // After a call that succeeded: gives the application its event, if it wanted one.
  void finish(cl_command_type disguise = 0);

  template <typename T>
  T real(T value) {
    return value;
  }
  cl_uint real(cl_uint number) { return count_ = number; }  // a list comes after its length
  cl_device_id real(cl_device_id device) const;
  cl_context real(cl_context handle);
  cl_command_queue real(cl_command_queue handle);
  cl_mem real(cl_mem handle);
  cl_sampler real(cl_sampler handle) const;
  cl_program real(cl_program handle);
  cl_kernel real(cl_kernel handle);
  const cl_mem* real(const cl_mem* handles);
  const cl_event* real(const cl_event* handles);
  cl_event* real(cl_event* out);
  const cl_image_desc* real(const cl_image_desc* description);

  // The last of each that it met.
  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;
  std::shared_ptr<Memory> memory;
  std::shared_ptr<Kernel> kernel;
  cl_event made = nullptr;

 private:
  size_t site_;
  cl_uint count_ = 0;
  std::vector<cl_mem> memories_;
  std::vector<cl_event> waits_;
  cl_image_desc description_{};
  cl_event* event_out_ = nullptr;
};

// A call that needs nothing but its handles translated.
template <auto entry, typename... Args>
cl_int command(Args... arguments) {
  return served([&] {
    Translation translation;
    const cl_int error = translation.call<entry>(arguments...);
    if (error == CL_SUCCESS) translation.finish();
    return error;
  });
}

// A question that the home answers, wherever the application is.
template <auto entry, typename... Args>
cl_int at_home(Args... arguments) {
  const door::Pass pass;
  return Translation(kHome).call<entry>(arguments...);
}

template <typename Object, cl_int invalid, int change>
cl_int count(typename Object::Handle handle) {
  const door::Pass pass;
  return Object::count(handle, change) ? CL_SUCCESS : invalid;
}

template <typename Object, cl_int invalid, typename Slot>
void install_counts(Slot& retain, Slot& release) {
  retain = guarded<count<Object, invalid, +1>>;
  release = guarded<count<Object, invalid, -1>>;
}

// Where a clGet*Info call wants its answer.
struct Answer {
  size_t room;
  void* value;
  size_t* size_out;

  cl_int with(const void* bytes, size_t size) const;
  template <typename T>
  cl_int with(T answer) const {
    return with(&answer, sizeof answer);
  }
  cl_int as_kept(const Answers::Kept& kept) const {
    return kept.error != CL_SUCCESS ? kept.error : with(kept.bytes.data(), kept.bytes.size());
  }
  template <typename Query, typename... Subject>
  cl_int from(Query query, Subject... subject) const {
    return query(subject..., room, value, size_out);
  }
};

template <auto entry, typename... Args>
void install_command(cl_int (*&slot)(Args...)) {
  slot = guarded<command<entry, Args...>>;
}

template <auto entry, typename... Args>
void install_at_home(cl_int (*&slot)(Args...)) {
  slot = guarded<at_home<entry, Args...>>;
}

void install_contexts(cl_icd_dispatch& table);
void install_queues(cl_icd_dispatch& table);
void install_memory(cl_icd_dispatch& table);
void install_mappings(cl_icd_dispatch& table);
void install_programs(cl_icd_dispatch& table);
void install_kernels(cl_icd_dispatch& table);
void install_events(cl_icd_dispatch& table);
void install_pinning(cl_icd_dispatch& table);
void install_extensions(cl_icd_dispatch& table);
// For what is made in a context, or from another memory object.
// `twin` is the same made at home, to answer for one that is made elsewhere.
cl_mem adopt_memory(cl_mem real, const Translation& translation, cl_mem twin = nullptr);
// Starts taking the manager's orders.
void await_orders();

}  // namespace pacue::cl::movable
