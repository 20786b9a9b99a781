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

std::string digest(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>{}(bytes)) + "-" + std::to_string(bytes.size());
}

}  // namespace

std::string origin_key(cl_device_id device, std::string_view binary) {
  // Another version of the driver might compile the source to other code than the binary's.
  return digest(binary) + "-" + digest(text_of(next.clGetDeviceInfo, device, CL_DRIVER_VERSION));
}

// A file is the digest of the rest, the options and the source, with a NUL after the first two.
void remember_origin(const std::string& key, const Source& source) {
  const std::string path = path_of(key);
  if (path.empty() || access(path.c_str(), F_OK) == 0) return;
  const std::string rest = source.options + '\0' + source.text;
  const std::string content = digest(rest) + '\0' + rest;
  File file(fopen(path.c_str(), "wxe"), fclose);
  if (file &&
      (fwrite(content.data(), content.size(), 1, file.get()) != 1 || fflush(file.get()) != 0)) {
    unlink(path.c_str());
  }
}

std::optional<Source> recall_origin(const std::string& key) {
  const File file(fopen(path_of(key).c_str(), "re"), fclose);
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 4096> block{};
  while (const size_t size = fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
  }
  const std::string rest = content.substr(content.find('\0') + 1);
  if (content != digest(rest) + '\0' + rest) return std::nullopt;
  const size_t split = rest.find('\0');
  return Source{rest.substr(split + 1), rest.substr(0, split)};
}

}  // namespace pacue::cl
