#include "driver.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "identity.h"

namespace pacue::cuda {

uintptr_t name_of(Stream stream) {
  thread_local const char own = 0;
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  return handle == kPerThreadStream ? reinterpret_cast<uintptr_t>(&own)
                                    : std::max(handle, kSharedStream);
}

bool Driver::ok(int status) const {
  if (status != 0 && take_last_error != nullptr) take_last_error();
  return status == 0;
}

bool Driver::captures(Stream stream) const {
  int status = 0;
  return capture_status != nullptr && (capture_status(stream, &status) != 0 || status != 0);
}

Identity Driver::identify(int device) const {
  Identity identity{};
  copy(identity.api, api);
  copy(identity.platform, api);
  identity.type = static_cast<uint32_t>(Kind::kGpu);
  identity.ordinal = device;
  device_name(identity.name, sizeof identity.name - 1, device);
  if (device_uuid != nullptr) device_uuid(identity.uuid, device);
  size_t memory = 0;
  int integrated = 0;
  if (device_memory(&memory, device) == 0) identity.memory = memory;
  if (device_attribute(&integrated, integrated_attribute, device) == 0) {
    identity.integrated = integrated;
  }
  std::array<char, 32> address{};
  if (device_address(address.data(), address.size() - 2, device) == 0) {
    std::array<uint32_t, 4> pci{};
    char* rest = address.data();
    for (uint32_t& part : pci) {
      part = strtoul(rest, &rest, 16);
      if (*rest != '\0') ++rest;
    }
    set_pci(identity, pci);
  }
  return identity;
}

int list_devices(const Driver& driver, Identity* devices, int most) {
  int count = 0;
  if (driver.init == nullptr || driver.init(0) != 0 || driver.device_count(&count) != 0) return 0;
  count = std::min(count, most);
  for (int device = 0; device < count; ++device) devices[device] = driver.identify(device);
  return count;
}

Entered::Entered(const Driver& driver, void* context) : driver_(driver) {
  if (driver.exchange_capture_mode != nullptr) driver.exchange_capture_mode(&mode_);
  switched_ = context != nullptr && driver.current_context(&before_) == 0 && before_ != context &&
              driver.ok(driver.set_context(context));
}

Entered::~Entered() {
  if (switched_) driver_.set_context(before_);
  if (driver_.exchange_capture_mode != nullptr) driver_.exchange_capture_mode(&mode_);
}

}  // namespace pacue::cuda
