#include "kernels.h"

#include <utility>

namespace pacue::cuda {
namespace {

constexpr size_t kMostFunctions = 16384;
constexpr size_t kMostArguments = 64;

// `extra` is pairs of a name and a value. False if they name no buffer.
bool add_buffer(Sizes& sizes, void* const* extra) {
  constexpr uintptr_t kBuffer = 1;
  constexpr uintptr_t kBufferSize = 2;
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra != nullptr; extra += 2) {
    const auto name = reinterpret_cast<uintptr_t>(extra[0]);
    if (name != kBuffer && name != kBufferSize) break;
    if (name == kBuffer) buffer = extra[1];
    if (name == kBufferSize) size = static_cast<const size_t*>(extra[1]);
  }
  if (buffer == nullptr || size == nullptr) return false;
  sizes.add(buffer, *size);
  return true;
}

}  // namespace

Kernels::Layout Kernels::read_layout(void* function) const {
  Layout layout;
  for (const Driver::ArgumentInfo ask : {driver_.function_argument, driver_.kernel_argument}) {
    size_t offset = 0;
    size_t size = 0;
    while (ask != nullptr && layout.sizes.size() < kMostArguments &&
           ask(function, layout.sizes.size(), &offset, &size) == 0) {
      layout.ask = ask;
      layout.sizes.push_back(size);
      layout.last_offset = offset;
    }
    if (layout.ask != nullptr) break;
  }
  return layout;
}

// A handle can come back as another function's, so what is remembered is checked each time.
Kernels::Function& Kernels::function(uintptr_t handle, std::unique_lock<std::mutex>& lock) {
  void* address = reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
  if (const auto found = functions_.find(handle); found != functions_.end()) {
    const Layout& known = found->second.layout;
    if (known.ask == nullptr) return found->second;
    const auto ask = known.ask;
    const size_t last = known.sizes.size() - 1;
    const std::pair expected(known.last_offset, known.sizes[last]);
    std::pair<size_t, size_t> actual;
    lock.unlock();
    const bool same = ask(address, last, &actual.first, &actual.second) == 0 && actual == expected;
    lock.lock();
    if (same) return functions_[handle];
  }
  lock.unlock();
  Layout layout = read_layout(address);
  lock.lock();
  if (functions_.size() > kMostFunctions) functions_.clear();
  return functions_[handle] = {std::move(layout), {}};
}

uint64_t Kernels::identify(const Kernel& kernel) {
  thread_local uintptr_t previous = 0;
  const uintptr_t before = std::exchange(previous, kernel.function);
  std::unique_lock lock(mutex_);
  auto& [layout, variants] = function(kernel.function, lock);
  Sizes sizes;
  if (kernel.arguments != nullptr && layout.ask != nullptr) {
    for (size_t index = 0; index < layout.sizes.size(); ++index) {
      if (kernel.arguments[index] != nullptr)
        sizes.add(kernel.arguments[index], layout.sizes[index]);
    }
  } else if (!add_buffer(sizes, kernel.extra)) {
    // The arguments cannot be read, but a program's launches come in the same order each time.
    return variants.identify(kernel.function, before);
  }
  return variants.identify(kernel.function, sizes.digest());
}

}  // namespace pacue::cuda
