#include "origins.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace pacue::cl {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

// Empty if `pacue run` named no folder, and then nothing opens.
std::string path_of(const std::string& key) {
  const char* folder = secure_getenv("PACUE_SOURCES");
  return folder == nullptr ? "" : folder + ("/" + key);
}

}  // namespace

std::string digest(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>{}(bytes)) + "-" + std::to_string(bytes.size());
}

// A file is the digest of the rest, and then the fields, each after a NUL.
void keep_fields(const std::string& key, const std::vector<std::string>& fields) {
  const std::string path = path_of(key);
  if (path.empty() || kept_fields(key) == fields) return;
  std::string rest;
  for (const std::string& field : fields) rest.append(1, '\0').append(field);
  const std::string content = digest(rest) + rest;
  File file(fopen(path.c_str(), "we"), fclose);
  if (file &&
      (fwrite(content.data(), content.size(), 1, file.get()) != 1 || fflush(file.get()) != 0)) {
    unlink(path.c_str());
  }
}

std::optional<std::string> read_file(const std::string& path) {
  const File file(fopen(path.c_str(), "re"), fclose);
  if (!file) return {};
  std::string content;
  std::array<char, 4096> block{};
  while (const size_t size = fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
  }
  return content;
}

std::vector<std::string> kept_fields(const std::string& key) {
  const std::string content = read_file(path_of(key)).value_or("");
  size_t at = content.find('\0');
  if (at == std::string::npos || content.substr(0, at) != digest(content.substr(at))) return {};
  std::vector<std::string> fields;
  for (; at != std::string::npos; at = content.find('\0', at + 1)) {
    fields.emplace_back(content.c_str() + at + 1);
  }
  return fields;
}

std::string origin_key(cl_device_id device, std::string_view binary) {
  // Another version of the driver might compile the source to other code than the binary's.
  return digest(binary) + "-" + digest(text_of(next.clGetDeviceInfo, device, CL_DRIVER_VERSION));
}

void remember_origin(const std::string& key, const Source& source) {
  keep_fields(key, {source.text, source.options});
}

std::optional<Source> recall_origin(const std::string& key) {
  const auto fields = kept_fields(key);
  return fields.size() == 2 ? std::optional(Source{fields[0], fields[1]}) : std::nullopt;
}

}  // namespace pacue::cl
