// What a hook decides by itself when no manager answers.
#pragma once

#include <string_view>

namespace pacue {

// Whether the user's settings or anti-cheat rule a hook out here. In doubt, they do.
bool is_to_stay_unhooked();

// Whether a program of that name runs a script that is named by its arguments.
inline bool is_interpreter(std::string_view name) {
  for (const std::string_view known : {"python", "pypy", "ruby", "perl", "node", "julia", "java"}) {
    if (name.substr(0, known.size()) == known) return true;
  }
  return false;
}

}  // namespace pacue
