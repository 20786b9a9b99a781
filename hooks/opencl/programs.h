// Programs: where each came from, and what has been proved about it.
#pragma once

#include <map>

#include "costs.h"
#include "dispatch.h"
#include "layout.h"
#include "source.h"

namespace pacue::cl {

class Program {
 public:
  struct Proof {
    Whole obstacle = Whole::kNoReason;
    Uses uses;
  };

  // `origins` has the key of each device's binary, if the program was made from binaries.
  explicit Program(cl_program handle, std::map<cl_device_id, std::string> origins = {});

  std::optional<Source> source(cl_device_id device) const;
  // Variants::identify for one of its kernels.
  uint64_t variant(uint64_t kernel, uint64_t sizes);
  // These two run the compiler the first time, so they wait until a launch needs slicing.
  // Unless the launch `gives_groups` their size, the kernel must not depend on that.
  Proof prove(cl_device_id device, const std::string& kernel, bool gives_groups);
  // A build whose slices of `whole` see the ids and sizes of the whole; null if there is none.
  cl_program disguised_build(cl_device_id device, const Range& whole, const Uses& uses);
  // Its text with the files that it would now include; nothing if there are none, or it is unclear.
  std::optional<std::string> with_includes(const char* options) const;
  // It has been built, perhaps again and with other options, and from that text if there is one.
  void built(cl_program handle, std::optional<std::string> with_includes);

 private:
  // Of the whole program, if `kernel` is empty.
  const Proof& proof(cl_device_id device, const std::string& kernel);
  Proof examine(cl_device_id device, const std::string& kernel);
  Owned<cl_program> build(cl_device_id device, const Source& source) const;

  // Copies, since some drivers disown a released program while its kernels live on.
  cl_context context_;
  std::string text_;
  std::map<cl_device_id, std::string> options_;
  std::optional<std::string> with_includes_;
  std::map<cl_device_id, std::string> origins_;
  mutable std::recursive_mutex mutex_;
  std::map<std::pair<cl_device_id, std::string>, Proof> proofs_;
  std::map<std::pair<cl_device_id, std::string>, Owned<cl_program>> disguises_;
  std::mutex variants_mutex_;  // apart, since the other is held while the compiler runs
  std::unordered_map<uint64_t, Variants> variants_;
};

using Programs = Registry<cl_program, Program>;

}  // namespace pacue::cl
