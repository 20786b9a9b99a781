#include "programs.h"

#include "included.h"
#include "narrowing.h"
#include "origins.h"
#include "text.h"

namespace pacue::cl {
namespace {

// A program whose range keeps changing must not spend its time in the compiler.
constexpr size_t kMostDisguises = 16;

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const size_t* lengths, cl_int* error) {
  cl_program handle = next.clCreateProgramWithSource(context, count, strings, lengths, error);
  if (handle != nullptr) Programs::get().add(handle, std::make_shared<Program>(handle));
  return handle;
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* lengths, const unsigned char** binaries, cl_int* status,
                              cl_int* error) {
  cl_program handle =
      next.clCreateProgramWithBinary(context, count, devices, lengths, binaries, status, error);
  if (handle == nullptr) return handle;
  std::map<cl_device_id, std::string> origins;
  for (cl_uint i = 0; i < count; ++i) {
    origins[devices[i]] =
        origin_key(devices[i], {reinterpret_cast<const char*>(binaries[i]), lengths[i]});
  }
  Programs::get().add(handle, std::make_shared<Program>(handle, std::move(origins)));
  return handle;
}

cl_int build_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                     const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                     void* data) {
  const auto program = Programs::get().find(handle);
  auto before = program ? program->with_includes(options) : std::nullopt;
  const cl_int error = next.clBuildProgram(handle, count, devices, options, notify, data);
  if (error != CL_SUCCESS || !program) return error;
  // The compiler is known to have read the same files only if it is done and they are unchanged.
  // Other devices' builds may have read others.
  const auto all = list_of<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  if (before && (notify != nullptr || (count != 0 && count != all.size()) ||
                 before != program->with_includes(options))) {
    before.reset();
  }
  program->built(handle, std::move(before));
  return error;
}

cl_int get_program_info(cl_program handle, cl_program_info name, size_t size, void* value,
                        size_t* size_out) {
  const cl_int error = next.clGetProgramInfo(handle, name, size, value, size_out);
  if (error != CL_SUCCESS || name != CL_PROGRAM_BINARIES || value == nullptr) return error;
  const auto program = Programs::get().find(handle);
  if (!program) return error;
  const auto devices = list_of<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  const auto sizes = list_of<size_t>(next.clGetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES);
  const auto* binaries = static_cast<const char* const*>(value);
  for (size_t i = 0; i < std::min({devices.size(), sizes.size(), size / sizeof(char*)}); ++i) {
    const auto source = program->source(devices[i]);
    if (binaries[i] != nullptr && sizes[i] != 0 && source && !includes_files(*source)) {
      remember_origin(origin_key(devices[i], {binaries[i], sizes[i]}), *source);
    }
  }
  return error;
}

}  // namespace

Program::Program(cl_program handle, std::map<cl_device_id, std::string> origins)
    : context_(value_of<cl_context>(next.clGetProgramInfo, handle, CL_PROGRAM_CONTEXT)),
      text_(origins.empty() ? text_of(next.clGetProgramInfo, handle, CL_PROGRAM_SOURCE) : ""),
      origins_(std::move(origins)) {}

std::optional<Source> Program::source(cl_device_id device) const {
  if (!origins_.empty()) {
    const auto origin = origins_.find(device);
    return origin == origins_.end() ? std::nullopt : recall_origin(origin->second);
  }
  const std::lock_guard lock(mutex_);
  const auto options = options_.find(device);
  if (text_.empty() || options == options_.end()) return std::nullopt;
  return Source{with_includes_.value_or(text_), options->second};
}

std::optional<std::string> Program::with_includes(const char* options) const {
  const Source source{text_, options != nullptr ? options : ""};
  return includes_files(source) ? insert_included(source) : std::nullopt;
}

uint64_t Program::variant(uint64_t kernel, uint64_t sizes) {
  const std::lock_guard lock(variants_mutex_);
  return variants_[kernel].identify(kernel, sizes);
}

Owned<cl_program> Program::build(cl_device_id device, const Source& source) const {
  const char* text = source.text.c_str();
  Owned<cl_program> program(next.clCreateProgramWithSource(context_, 1, &text, nullptr, nullptr));
  if (program && next.clBuildProgram(program.get(), 1, &device, source.options.c_str(), nullptr,
                                     nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Program::Proof Program::examine(cl_device_id device, const std::string& kernel) {
  const auto original = source(device);
  if (!original) return {Whole::kNoSource, {}};
  if (includes_files(*original)) return {Whole::kIncludes, {}};
  const auto kernels_of = [&](const Source& probe) {
    const auto built = build(device, probe);
    return built ? text_of(next.clGetProgramInfo, built.get(), CL_PROGRAM_KERNEL_NAMES) : "";
  };
  Narrowed part{*original, {}};
  if (!kernel.empty()) {
    part = narrow_to(*original, kernel);
    if (part.removed.empty()) return proof(device, "");
  } else if (const auto files = probe_for_missing_files(*original)) {
    if (!contains(kernels_of(*files), "pacue_complete")) return {Whole::kIncludes, {}};
  }
  const auto probe = probe_for(part.source, part.removed);
  const std::string kernels = probe ? kernels_of(*probe) : "";
  if (kernels.empty()) return {Whole::kUnproven, {}};
  const Uses uses = read_probe(kernels);
  return {uses.hazards ? Whole::kUnproven : Whole::kNoReason, uses};
}

const Program::Proof& Program::proof(cl_device_id device, const std::string& kernel) {
  const auto found = proofs_.find({device, kernel});
  return found != proofs_.end() ? found->second
                                : proofs_[{device, kernel}] = examine(device, kernel);
}

Program::Proof Program::prove(cl_device_id device, const std::string& kernel, bool gives_groups) {
  const std::lock_guard lock(mutex_);
  // One build speaks for all its kernels, unless it finds something that may be another's doing.
  Proof found = proof(device, "");
  if (found.uses.hazards || (found.uses.groups && !gives_groups)) found = proof(device, kernel);
  if (found.obstacle == Whole::kNoReason && found.uses.groups && !gives_groups) {
    found.obstacle = Whole::kDriverPicksGroups;
  }
  return found;
}

cl_program Program::disguised_build(cl_device_id device, const Range& whole, const Uses& uses) {
  const std::pair key(device, disguise_for(whole, uses));
  const std::lock_guard lock(mutex_);
  const auto found = disguises_.find(key);
  if (found != disguises_.end()) return found->second.get();
  if (disguises_.size() >= kMostDisguises) return nullptr;
  auto& entry = disguises_[key];
  if (const auto original = source(device)) entry = build(device, disguised(*original, key.second));
  // A second build would have copies of its own of any program-scope variables.
  if (entry && value_of<size_t>(next.clGetProgramBuildInfo, entry.get(), device,
                                CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) != 0) {
    entry.reset();
  }
  return entry.get();
}

void Program::built(cl_program handle, std::optional<std::string> with_includes) {
  const std::lock_guard lock(mutex_);
  with_includes_ = std::move(with_includes);
  proofs_.clear();
  disguises_.clear();
  for (cl_device_id device :
       list_of<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES)) {
    options_[device] =
        text_of(next.clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_OPTIONS);
  }
}

void install_programs(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = guarded<create_with_source>;
  table.clCreateProgramWithBinary = guarded<create_with_binary>;
  table.clBuildProgram = guarded<build_program>;
  table.clGetProgramInfo = guarded<get_program_info>;
  table.clRetainProgram = counted<Programs, &cl_icd_dispatch::clRetainProgram, +1>;
  table.clReleaseProgram = counted<Programs, &cl_icd_dispatch::clReleaseProgram, -1>;
}

}  // namespace pacue::cl
