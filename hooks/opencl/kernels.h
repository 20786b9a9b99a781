// Kernels, with a copy of their arguments for the disguised build.
#pragma once

#include "costs.h"
#include "programs.h"

namespace pacue::cl {

class Kernel {
 public:
  explicit Kernel(cl_kernel handle);

  const std::string& name() const { return name_; }
  // The same for launches of one function, by any kernel object, with arguments of like size.
  uint64_t variant();
  // Null if the program came from the linker or from IL.
  Program* program() const { return program_.get(); }

  void record(cl_uint index, size_t size, const void* value);
  void record_pointer(cl_uint index, const void* pointer);
  void record_unknown_state() { opaque_ = true; }
  void copy_state(const Kernel& from);

  // This function in another build of the program, with the same arguments; null if it can't be.
  std::shared_ptr<_cl_kernel> twin_in(cl_program build);

 private:
  struct Argument {
    enum class Kind { kUnset, kValue, kNoValue, kPointer };
    Kind kind = Kind::kUnset;
    size_t size = 0;
    std::string bytes;
    const void* pointer = nullptr;
  };

  std::shared_ptr<Program> program_;
  std::string name_;
  uint64_t identity_;
  std::atomic<uint64_t> variant_{0};  // 0: an argument has changed
  // OpenCL leaves it to the application not to set arguments during a launch.
  std::vector<Argument> arguments_;
  bool opaque_ = false;

  std::mutex mutex_;
  cl_program twin_build_ = nullptr;
  std::shared_ptr<_cl_kernel> twin_;
};

using Kernels = Registry<cl_kernel, Kernel>;

}  // namespace pacue::cl
