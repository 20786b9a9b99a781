#include "handlers.h"

#include <dlfcn.h>

namespace pacue::cuda {
namespace {

// A driver may hand out the function that the hook exports.
bool is_own(void* function) {
  Dl_info its{};
  Dl_info own{};
  return dladdr(function, &its) != 0 && dladdr(reinterpret_cast<void*>(is_own), &own) != 0 &&
         its.dli_fbase == own.dli_fbase;
}

}  // namespace

void get_address(Call& call, const std::string& name, const char* suffix) {
  constexpr Word kPerThreadStreams = 2;
  auto** address = call.get<void**>(1);
  if (call.make() != 0 || address == nullptr || *address == nullptr) return;
  void* real = *address;
  if ((call.words[3] & kPerThreadStreams) != 0) *address = stand_in((name + suffix).c_str(), real);
  if (*address == real) *address = stand_in(name.c_str(), real);

  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  const bool changes_graphs = (has("GraphExec") && !has("Get")) || has("GraphNodeSetEnabled");
  if (changes_graphs && *address == real && !is_own(real)) ExecutableGraph::distrust();
}

}  // namespace pacue::cuda
