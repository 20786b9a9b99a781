#include "text.h"

#include <algorithm>
#include <cctype>

namespace pacue::cl {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool is_unreadable(std::string_view line) {
  static constexpr std::string_view kParts[] = {
      "__LINE__", "__FILE", "__BASE_FILE__", "__INCLUDE_LEVEL__", "__COUNTER__", "__has_include",
      "%:",       "<%"};
  return std::any_of(std::begin(kParts), std::end(kParts),
                     [&](auto part) { return contains(line, part); });
}

}  // namespace

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }
bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

std::string without_splices(std::string_view text) {
  std::string joined;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      const size_t end = text.find_first_not_of(" \t\r", at + 1);
      if (end != kNowhere && text[end] == '\n') {
        at = end;
        continue;
      }
    }
    joined += text[at];
  }
  return joined;
}

// One that is not closed ends with its line.
size_t end_of_literal(std::string_view text, size_t at) {
  const char quote = text[at];
  for (++at; at < text.size() && text[at] != '\n'; at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == quote) return at + 1;
  }
  return std::min(at, text.size());
}

std::optional<std::vector<std::string>> plain_lines(std::string_view text) {
  if (text.rfind("\xEF\xBB\xBF", 0) == 0) text.remove_prefix(3);
  const std::string joined = without_splices(text);
  if (contains(joined, "?\?/") || contains(joined, "?\?=") || joined.find('\0') != kNowhere)
    return {};
  for (size_t at = 0; (at = joined.find('\r', at)) != kNowhere;) {
    if (joined[++at] != '\n') return {};
  }
  std::vector<std::string> lines(1);
  for (size_t at = 0, end = 0; at < joined.size(); at = end) {
    end = at + 1;
    if (joined.compare(at, 2, "//") == 0) {
      end = joined.find('\n', at);
    } else if (joined.compare(at, 2, "/*") == 0) {
      if ((end = joined.find("*/", at + 2)) == kNowhere) return {};
      end += 2;
      lines.back() += ' ';
    } else if (joined[at] == '\n') {
      lines.emplace_back();
    } else {
      if (joined[at] == '"' && at > 0 && joined[at - 1] == 'R') return {};  // a raw string
      if (joined[at] == '"' || joined[at] == '\'') end = end_of_literal(joined, at);
      lines.back().append(joined, at, end - at);
    }
  }
  if (std::any_of(lines.begin(), lines.end(), is_unreadable)) return {};
  return lines;
}

std::optional<Directive> directive_in(std::string_view line) {
  line = trimmed(line);
  if (line.empty() || line[0] != '#') return {};
  line = trimmed(line.substr(1));
  size_t length = 0;
  while (length < line.size() && in_word(line[length])) ++length;
  return Directive{line.substr(0, length), trimmed(line.substr(length))};
}

}  // namespace pacue::cl
