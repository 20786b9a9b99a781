// Remembers which source each binary came from, since applications cache binaries.
#pragma once

#include <string_view>

#include "dispatch.h"
#include "source.h"

namespace pacue::cl {

std::optional<std::string> read_file(const std::string& path);
std::string digest(std::string_view bytes);
// Fields hold no NUL. A file that is missing or damaged has none.
void keep_fields(const std::string& key, const std::vector<std::string>& fields);
std::vector<std::string> kept_fields(const std::string& key);

std::string origin_key(cl_device_id device, std::string_view binary);
void remember_origin(const std::string& key, const Source& source);
std::optional<Source> recall_origin(const std::string& key);

}  // namespace pacue::cl
