#include "kernels.h"

#include <string_view>

namespace pacue::cl {
namespace {

// Set once the application holds an extension's function that sets arguments behind our back.
std::atomic<bool> unseen_arguments{false};

void adopt(cl_kernel handle) { Kernels::get().add(handle, std::make_shared<Kernel>(handle)); }

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  cl_kernel handle = next.clCreateKernel(program, name, error);
  if (handle != nullptr) adopt(handle);
  return handle;
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* handles, cl_uint* count_out) {
  cl_uint count = 0;
  if (count_out == nullptr && handles != nullptr) count_out = &count;
  const cl_int error = next.clCreateKernelsInProgram(program, room, handles, count_out);
  if (error == CL_SUCCESS && handles != nullptr) {
    std::for_each(handles, handles + std::min(room, *count_out), adopt);
  }
  return error;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* error) {
  cl_kernel handle = next.clCloneKernel(original, error);
  if (handle == nullptr) return handle;
  const auto kernel = std::make_shared<Kernel>(handle);
  if (const auto from = Kernels::get().find(original)) kernel->copy_state(*from);
  Kernels::get().add(handle, kernel);
  return handle;
}

template <typename Action>
cl_int note(cl_int error, cl_kernel handle, Action action) {
  if (error != CL_SUCCESS) return error;
  if (Kernel* kernel = Kernels::get().peek(handle)) action(*kernel);
  return error;
}

cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  return note(next.clSetKernelArg(handle, index, size, value), handle,
              [&](Kernel& kernel) { kernel.record(index, size, value); });
}

cl_int set_pointer(cl_kernel handle, cl_uint index, const void* pointer) {
  return note(next.clSetKernelArgSVMPointer(handle, index, pointer), handle,
              [&](Kernel& kernel) { kernel.record_pointer(index, pointer); });
}

cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
  return note(next.clSetKernelExecInfo(handle, name, size, value), handle,
              [](Kernel& kernel) { kernel.record_unknown_state(); });
}

void* notice(void* function, const char* name) {
  if (function != nullptr && std::string_view(name).rfind("clSetKernel", 0) == 0) {
    unseen_arguments = true;
  }
  return function;
}

void* get_platform_function(cl_platform_id platform, const char* name) {
  return notice(next.clGetExtensionFunctionAddressForPlatform(platform, name), name);
}

void* get_function(const char* name) {
  return notice(next.clGetExtensionFunctionAddress(name), name);
}

}  // namespace

Kernel::Kernel(cl_kernel handle)
    : name_(text_of(next.clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME)),
      arguments_(value_of<cl_uint>(next.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS)) {
  auto* program = value_of<cl_program>(next.clGetKernelInfo, handle, CL_KERNEL_PROGRAM);
  program_ = Programs::get().find(program);
  identity_ = std::hash<std::string>{}(name_) ^ std::hash<cl_program>{}(program);
}

uint64_t Kernel::variant() {
  if (const uint64_t known = variant_.load(std::memory_order_relaxed)) return known;
  Sizes sizes;
  for (const Argument& argument : arguments_) {
    if (argument.kind == Argument::Kind::kValue) sizes.add(argument.bytes.data(), argument.size);
  }
  return variant_ = program_ ? program_->variant(identity_, sizes.digest()) : identity_;
}

void Kernel::record(cl_uint index, size_t size, const void* value) {
  if (index >= arguments_.size()) return record_unknown_state();
  Argument& argument = arguments_[index];
  argument.kind = value != nullptr ? Argument::Kind::kValue : Argument::Kind::kNoValue;
  argument.size = size;
  variant_.store(0, std::memory_order_relaxed);
  if (value != nullptr) argument.bytes.assign(static_cast<const char*>(value), size);
}

void Kernel::record_pointer(cl_uint index, const void* pointer) {
  if (index >= arguments_.size()) return record_unknown_state();
  arguments_[index].kind = Argument::Kind::kPointer;
  arguments_[index].pointer = pointer;
}

void Kernel::copy_state(const Kernel& from) {
  arguments_ = from.arguments_;
  opaque_ = from.opaque_;
}

std::shared_ptr<_cl_kernel> Kernel::twin_in(cl_program build) {
  if (build == nullptr || opaque_ || unseen_arguments) return nullptr;
  const std::lock_guard lock(mutex_);
  // One that another thread is launching must not have its arguments set.
  if (build != twin_build_ || twin_.use_count() != 1) {
    twin_ = Owned<cl_kernel>(next.clCreateKernel(build, name_.c_str(), nullptr));
    twin_build_ = build;
  }
  for (cl_uint index = 0; twin_ && index < arguments_.size(); ++index) {
    const Argument& argument = arguments_[index];
    if (argument.kind == Argument::Kind::kUnset) return nullptr;
    const void* value = argument.kind == Argument::Kind::kValue ? argument.bytes.data() : nullptr;
    const cl_int error = argument.kind == Argument::Kind::kPointer
                             ? next.clSetKernelArgSVMPointer(twin_.get(), index, argument.pointer)
                             : next.clSetKernelArg(twin_.get(), index, argument.size, value);
    if (error != CL_SUCCESS) return nullptr;
  }
  return twin_;
}

void install_kernels(cl_icd_dispatch& table) {
  table.clCreateKernel = guarded<create_kernel>;
  table.clCreateKernelsInProgram = guarded<create_kernels>;
  table.clCloneKernel = guarded<clone_kernel>;
  table.clSetKernelArg = guarded<set_argument>;
  table.clSetKernelArgSVMPointer = guarded<set_pointer>;
  table.clSetKernelExecInfo = guarded<set_exec_info>;
  table.clGetExtensionFunctionAddressForPlatform = get_platform_function;
  table.clGetExtensionFunctionAddress = get_function;
  table.clRetainKernel = counted<Kernels, &cl_icd_dispatch::clRetainKernel, +1>;
  table.clReleaseKernel = counted<Kernels, &cl_icd_dispatch::clReleaseKernel, -1>;
}

}  // namespace pacue::cl
