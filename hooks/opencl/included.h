// Puts the files that a program includes into its text, so that later builds see what the first
// did.
#pragma once

#include "source.h"

namespace pacue::cl {

// Where it is not certain which file a line means, the text has a mark instead.
// Nothing if the program or one of its files cannot be read.
std::optional<std::string> insert_included(const Source& source);

// For a text with such marks, a program that has a kernel only if the preprocessor reaches none.
std::optional<Source> probe_for_missing_files(const Source& source);

}  // namespace pacue::cl
