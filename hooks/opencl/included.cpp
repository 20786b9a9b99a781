#include "included.h"

#include <sys/stat.h>

#include <map>

#include "origins.h"
#include "text.h"

namespace pacue::cl {
namespace {

constexpr size_t kLongestText = size_t{16} << 20U;
constexpr const char* kMissingFile = "PACUE_MISSING_FILE";

// Quotes keep spaces within an option.
std::vector<std::string> words_in_options(const std::string& options) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char letter : options) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted || !is_space(letter)) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

class Inserter {
 public:
  // False if an option changes where files are found in a way that this does not follow.
  bool read_options(const std::string& options) {
    const auto words = words_in_options(options);
    for (size_t at = 0; at < words.size(); ++at) {
      if (words[at].rfind("-i", 0) == 0) return false;
      if (words[at].rfind("-I", 0) != 0) continue;
      folders_.push_back(words[at].size() > 2 || at + 1 == words.size() ? words[at].substr(2)
                                                                        : words[++at]);
    }
    return true;
  }

  // `guard` names the file, for #pragma once.
  bool add(const std::string& content, const std::string& folder, const std::string& guard) {
    const auto lines = plain_lines(content);
    if (!lines || text.size() > kLongestText) return false;
    for (const std::string& line : *lines) {
      const auto directive = directive_in(line);
      if (directive && directive->name == "include") {
        if (!include(directive->rest, folder)) return false;
      } else if (directive && directive->name == "pragma" && directive->rest == "once") {
        text += "#define " + guard + "\n";
      } else if (contains(line, "_Pragma") && contains(line, "once")) {
        return false;
      } else {
        text.append(line).append("\n");
      }
    }
    return true;
  }

  std::string text;

 private:
  struct File {
    std::string folder;
    std::string path;
    std::pair<dev_t, ino_t> identity;
  };

  // Drivers search in different orders, so a name must mean the same file wherever it is found.
  std::optional<File> locate(std::string_view quoted, const std::string& beside) const {
    if (quoted.size() < 3 || quoted.find_first_of("\">", 1) != quoted.size() - 1 ||
        (quoted[0] != '"' && quoted[0] != '<')) {
      return {};
    }
    const std::string name(quoted.substr(1, quoted.size() - 2));
    // Every compiler looks beside the including file first.
    if (quoted[0] == '"' && !beside.empty()) {
      if (auto file = file_in(beside, name)) return file;
    }
    std::optional<File> found;
    for (const std::string& folder : folders_) {
      auto file = file_in(folder, name);
      if (file && found && file->identity != found->identity) return {};
      if (file) found = std::move(file);
    }
    return found;
  }

  static std::optional<File> file_in(const std::string& folder, const std::string& name) {
    const std::string path = name[0] == '/' ? name : folder + "/" + name;
    struct stat file {};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
    return File{path.substr(0, path.rfind('/') + 1), path, {file.st_dev, file.st_ino}};
  }

  bool include(std::string_view quoted, const std::string& beside) {
    const auto file = locate(quoted, beside);
    if (!file) return mark_missing();
    const size_t number = numbers_.try_emplace(file->identity, numbers_.size()).first->second;
    const std::string guard = "PACUE_ONCE_" + std::to_string(number);
    text += "#ifndef " + guard + "\n";
    // A file that includes itself is cut short by its own guard, which this leaves in place.
    const bool too_deep = ++depths_[number] > 2;
    const auto content = too_deep ? std::nullopt : read_file(file->path);
    const bool added = content ? add(*content, file->folder, guard) : mark_missing();
    --depths_[number];
    text += "#endif\n";
    return added;
  }

  bool mark_missing() {
    text.append("#define ").append(kMissingFile).append("\n");
    return true;
  }

  std::vector<std::string> folders_{"."};
  std::map<std::pair<dev_t, ino_t>, size_t> numbers_;
  std::map<size_t, int> depths_;
};

}  // namespace

std::optional<std::string> insert_included(const Source& source) {
  Inserter inserter;
  if (!inserter.read_options(source.options) || !inserter.add(source.text, "", "PACUE_ONCE"))
    return {};
  return std::move(inserter.text);
}

// Only directives are kept, so that it compiles whatever the missing files declare.
std::optional<Source> probe_for_missing_files(const Source& source) {
  if (!contains(source.text, kMissingFile)) return {};
  std::string text;
  for (const std::string& line : plain_lines(source.text).value_or(std::vector<std::string>{})) {
    const auto directive = directive_in(line);
    if (directive && directive->name != "error" && directive->name != "pragma") text += line + "\n";
  }
  if (!text.empty())
    text.append("#ifndef ")
        .append(kMissingFile)
        .append("\n__kernel void pacue_complete(void) {}\n#endif\n");
  return Source{text, source.options + " -w"};
}

}  // namespace pacue::cl
