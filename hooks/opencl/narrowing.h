// Takes out of a program the functions that one of its kernels does not seem to need.
//
// This only guesses. The probe of what is left is the proof: it trips if a removed name is used,
// and does not build if anything was removed from within a function.
#pragma once

#include "source.h"

namespace pacue::cl {

struct Narrowed {
  Source source;
  std::set<std::string> removed;  // empty if nothing could be
};

Narrowed narrow_to(const Source& source, const std::string& kernel);

}  // namespace pacue::cl
