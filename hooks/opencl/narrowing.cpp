#include "narrowing.h"

#include <map>

#include "text.h"

namespace pacue::cl {
namespace {

using Words = std::set<std::string>;

void add_words(Words& words, std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && in_word(text[at])) ++at;
    if (at > start) words.emplace(text.substr(start, at - start));
  }
}

// A declaration at file scope, as a run of the code.
struct Item {
  size_t start = 0;
  size_t end = 0;
  std::string function;  // empty if it is no function's definition or prototype
};

// The name in `TYPE name(...)`, with any attributes round it. Empty for anything else.
std::string function_in(std::string_view head) {
  std::vector<std::string_view> words;
  std::string_view name;
  int depth = 0;
  for (size_t at = 0; at < head.size(); ++at) {
    const size_t start = at;
    if (head[at] == '(' && depth++ == 0) {
      if (words.empty()) return "";
      if (words.back() == "__attribute__") {
        words.pop_back();
      } else if (name.empty() && words.size() > 1) {
        name = words.back();
      } else {
        return "";
      }
    } else if (head[at] == ')') {
      --depth;
    } else if (depth == 0 && in_word(head[at])) {
      while (at + 1 < head.size() && in_word(head[at + 1])) ++at;
      words.push_back(head.substr(start, at + 1 - start));
      if (words.back() == "typedef") return "";
    } else if (depth == 0 && head[at] != '*' && !is_space(head[at])) {
      return "";
    }
  }
  return std::string(!name.empty() && name == words.back() ? name : "");
}

// Nothing if its braces do not pair.
std::vector<Item> items_in(std::string_view code) {
  std::vector<Item> items;
  Item item;
  int depth = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    const char letter = code[at];
    if (letter == '"' || letter == '\'') at = end_of_literal(code, at) - 1;
    const bool head_ends = depth == 0 && (letter == '{' || letter == ';');
    const std::string_view head = code.substr(item.start, at - item.start);
    if (head_ends) item.function = function_in(head);
    depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    if (depth < 0) return {};
    if (depth == 0 && (letter == ';' || letter == '}')) {
      item.end = at + 1;
      items.push_back(item);
      item = {at + 1, 0, ""};
    }
  }
  return depth == 0 ? items : std::vector<Item>{};
}

// What the kernel names, or anything outside a function does, and what those functions name.
Words needed_by(const std::string& kernel, Words needed, const std::vector<Item>& items,
                std::string_view code) {
  std::map<std::string, Words> names_in;
  for (const Item& item : items) {
    add_words(item.function.empty() ? needed : names_in[item.function],
              code.substr(item.start, item.end - item.start));
  }
  needed.insert(kernel);
  for (std::vector<std::string> unread(needed.begin(), needed.end()); !unread.empty();) {
    const auto entry = names_in.extract(unread.back());
    unread.pop_back();
    if (!entry) continue;
    for (const std::string& word : entry.mapped()) {
      if (needed.insert(word).second) unread.push_back(word);
    }
  }
  return needed;
}

}  // namespace

Narrowed narrow_to(const Source& source, const std::string& kernel) {
  const auto lines = plain_lines(source.text);
  // C++ calls functions without naming them.
  if (!lines || contains(source.options, "++")) return {};
  std::string text;
  std::string code;  // the same, with spaces for directives
  Words outside;
  add_words(outside, source.options);
  for (const std::string& line : *lines) {
    const bool directive = directive_in(line).has_value();
    if (directive) add_words(outside, line);
    text.append(line).append("\n");
    code.append(directive ? std::string(line.size(), ' ') : line).append("\n");
  }
  const auto items = items_in(code);
  const auto defines_kernel = [&](const Item& item) {
    return item.function == kernel && code[item.end - 1] == '}';
  };
  if (std::none_of(items.begin(), items.end(), defines_kernel)) return {};
  const Words needed = needed_by(kernel, outside, items, code);

  Narrowed narrowed{{"", source.options}, {}};
  std::string& kept = narrowed.source.text;
  for (const Item& item : items) {
    if (item.function.empty() || needed.count(item.function) != 0) {
      kept.append(text, item.start, item.end - item.start);
      continue;
    }
    narrowed.removed.insert(item.function);
    // Directives stay. An empty function takes its place, which builds only at file scope.
    for (size_t at = item.start; at < item.end; ++at) {
      if (text[at] != code[at] || is_space(text[at])) kept += text[at];
    }
    kept += " void PACUE_REMOVED_" + std::to_string(item.start) + "(void) {}";
  }
  kept.append(text, items.back().end);
  return narrowed;
}

}  // namespace pacue::cl
