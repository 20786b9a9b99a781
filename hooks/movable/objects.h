// What a move carries over. Each object has a real one for the site where the application is, and
// `on` makes one for another site, or throws a Refusal.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <optional>

#include "answers.h"
#include "recipe.h"
#include "shape.h"
#include "virtual.h"

namespace pacue::cl::movable {

// Destructor callbacks. They run, last first, when everything that holds them has gone.
struct Farewells {
  std::vector<std::function<void()>> calls;
  ~Farewells();
};

struct Context : Virtual<Context, cl_context> {
  using Notify = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);
  cl_context on(size_t number);
  // For a move's own copies, which no gate holds.
  cl_command_queue courier(size_t number);

  Farewells farewells;
  std::vector<cl_context_properties> properties;
  Notify notify = nullptr;
  void* data = nullptr;
  std::atomic<const char*> pin{nullptr};  // why it cannot leave home
  std::recursive_mutex mutex;
  PerSite<cl_context> reals;
  PerSite<cl_command_queue> couriers;
  // By site and modes. PoCL's remote driver crashes if one is released while a launch has it.
  std::map<std::pair<size_t, std::array<cl_uint, 3>>, Real<cl_sampler>> samplers;
};

struct Queue : Virtual<Queue, cl_command_queue> {
  ~Queue();
  cl_command_queue on(size_t number);

  std::shared_ptr<Context> context;
  cl_device_id device = nullptr;
  cl_command_queue_properties flags = 0;
  Answers answers;  // the home's
  PerSite<cl_command_queue> reals;
};

struct Sampler : Virtual<Sampler, cl_sampler> {
  cl_sampler on(size_t number) const;

  std::shared_ptr<Context> context;
  Real<cl_sampler> home;
};

// A pointer stays good after a move, since the real object that gave it is kept until the unmap.
struct Mapping {
  void* pointer = nullptr;
  bool writes = false;
  Box box;
  size_t site = kHome;
  Real<cl_mem> real;  // none if it was read into the application's own memory
};

struct Memory : Virtual<Memory, cl_mem> {
  // With its contents. Only while the door is shut, and parents first.
  void copy_to(size_t number, std::vector<char>& staging);
  // Has the driver hold the farewells for as long as it uses the real object.
  void tie_farewells(size_t number);
  void note_as_made(cl_mem real);
  bool mapped() const;
  // Why it cannot be copied as things stand; null if it can.
  const char* hindrance() const;
  Memory& root() { return parent ? parent->root() : *this; }

  std::shared_ptr<Farewells> farewells;
  std::shared_ptr<Context> context;
  std::shared_ptr<Memory> parent;
  // As it was made. They are noted before it first moves.
  std::optional<Shape> shape;
  Answers answers;
  mutable std::mutex mutex;
  std::list<Mapping> mappings;
  // For a root, with those of its sub-buffers.
  std::atomic<int> maps{0};
  std::atomic<bool> used_while_mapped{false};
  PerSite<cl_mem> reals;
};

// Calls about a program go to its home, so binaries and logs are those of the device shown.
struct Program : Virtual<Program, cl_program> {
  Real<cl_program> on(size_t number);
  cl_program home() const { return reals[kHome].get(); }
  std::shared_ptr<const Recipe> recipe() const { return std::atomic_load(&recipe_); }
  void revise(Recipe revised);

  std::shared_ptr<Context> context;
  bool rebuilt = false;  // from the source of a binary that was for another device
  PerSite<cl_program> reals;

 private:
  std::mutex mutex_;
  std::shared_ptr<const Recipe> recipe_ = std::make_shared<Recipe>();
};

struct Kernel : Virtual<Kernel, cl_kernel> {
  struct Argument {
    bool set = false;
    size_t size = 0;
    std::string bytes;  // none for local memory
    std::weak_ptr<Memory> memory;
    std::weak_ptr<Sampler> sampler;
    bool is_object = false;
  };
  cl_kernel on(size_t number);
  cl_int pass(size_t number, cl_uint index, const Argument& argument);
  void pass_all(size_t number);
  // Throws unless launches with work-groups of that many items, or 0, fit the site.
  void check_fit(size_t number, size_t group);
  // The same for the largest so far, once it has its arguments there.
  void rehearse(size_t number);
  [[noreturn]] void refuse_group(size_t group, size_t most) const;

  std::shared_ptr<Program> program;
  std::string name;
  std::vector<Argument> arguments;
  std::atomic<size_t> largest_group{0};
  std::atomic<uint64_t> items{0};
  std::mutex mutex;
  PerSite<cl_kernel> reals;
};

// An event stays with the driver that made it, which can still answer for it.
struct Event : Virtual<Event, cl_event> {
  // For a wait list.
  cl_event on(size_t number);

  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;  // none for a user event
  size_t site = kHome;
  cl_ulong clock_offset = 0;
  cl_command_type disguise = 0;
  Real<cl_event> real;
  std::mutex mutex;
  Real<cl_event> stand_in;
  size_t stand_in_site = kHome;
  bool unset = false;
  bool awaited = false;
  std::vector<std::function<void()>> once_set;
};

// Whether work waits for a user event, and so cannot drain.
bool waits_for_application();
bool callbacks_owed();

// Work whose queue or mapping the application has let go of. `kept` lasts until it has ended.
void add_loose_end(Real<cl_event> end, std::shared_ptr<void> kept = nullptr);
// Says whether all have ended.
bool tie_loose_ends();
Real<cl_event> mark(cl_command_queue real);
bool has_ended(cl_event real);

}  // namespace pacue::cl::movable
