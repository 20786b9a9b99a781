// Reads OpenCL C as its preprocessor first does: lines, comments, literals and directives.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pacue::cl {

bool in_word(char c);
bool is_space(char c);
bool contains(std::string_view text, std::string_view part);
std::string without_splices(std::string_view text);

// Just past the string or character literal that begins at `at`.
size_t end_of_literal(std::string_view text, size_t at);

// Its lines, without splices and comments. Nothing if its meaning depends on where they stand, or
// it is spelled in a way that this does not read.
std::optional<std::vector<std::string>> plain_lines(std::string_view text);

struct Directive {
  std::string_view name;
  std::string_view rest;  // without spaces at its ends
};
// Nothing if a plain line is no directive.
std::optional<Directive> directive_in(std::string_view line);

}  // namespace pacue::cl
