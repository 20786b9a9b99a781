// Rewrites of a program's source that show whether it can be sliced, and make it so.
//
// The driver's own preprocessor does the analysis, so it sees through macros and dead code.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "range.h"

namespace pacue::cl {

struct Source {
  std::string text;
  std::string options;
};

// What a text makes use of, in any of its functions.
struct Uses {
  bool position = false;  // group ids or the offset, which differ in a slice
  bool sizes = false;     // the size of the range, likewise
  bool groups = false;    // anything that depends on the size of a work-group
  bool hazards = false;   // anything by which slicing could change the result
};

// Its text without any byte-order mark, which is only allowed at the very start.
std::string_view body(const Source& source);

// Included files may change, so nothing can be proved about a text until they are in it.
bool includes_files(const Source& source);

// A program whose kernels' names tell what `source` uses; nothing if it would hide that.
// Using a function that was `removed` from it counts as a hazard.
std::optional<Source> probe_for(const Source& source, const std::set<std::string>& removed);
Uses read_probe(const std::string& kernel_names);

// Definitions that give a slice of `whole` the ids and sizes of the whole.
std::string disguise_for(const Range& whole, const Uses& uses);
Source disguised(const Source& source, const std::string& disguise);

}  // namespace pacue::cl
