#include "priority.h"

#include "greeting.h"
#include "interposer.h"
#include "registry.h"

namespace pacue::hip {
namespace {

constexpr int kNormal = 0;

struct Lowered {};
using LoweredStreams = Registry<void*, Lowered>;

// (where to put the stream, ...). If this makes none, the application's own call follows.
void create_low(Call& call, unsigned flags) {
  if (!placement("").background) return;
  int (*range)(int*, int*) = nullptr;
  int (*create)(void**, unsigned, int) = nullptr;
  int (*take_last_error)() = nullptr;
  find(range, "hipDeviceGetStreamPriorityRange");
  find(create, "hipStreamCreateWithPriority");
  find(take_last_error, "hipGetLastError");
  if (range == nullptr || create == nullptr || take_last_error == nullptr) return;
  auto** stream = call.get<void**>(0);
  int least = kNormal;
  int greatest = kNormal;
  if (range(&least, &greatest) != 0 || create(stream, flags, least) != 0) {
    take_last_error();
    return;
  }
  call.made = true;
  LoweredStreams::get().add(*stream, std::make_shared<Lowered>());
}

void create(Call& call) { create_low(call, 0); }
void create_with_flags(Call& call) { create_low(call, call.get<unsigned>(1)); }

// A stream that the application wants ahead of its others stays so.
void create_with_priority(Call& call) {
  if (call.get<int>(2) == kNormal) create_with_flags(call);
  if (!call.made && call.make() == 0) forget_stream(*call.get<void**>(0));
}

// (stream, where to put it). The application hears what it asked for.
void get_priority(Call& call) {
  if (call.make() == 0 && LoweredStreams::get().find(call.get<void*>(0))) {
    *call.get<int*>(1) = kNormal;
  }
}

}  // namespace

void forget_stream(void* stream) { LoweredStreams::get().remove(stream); }

PACUE_INTERPOSE(hipStreamCreate, create)
PACUE_INTERPOSE(hipStreamCreateWithFlags, create_with_flags)
PACUE_INTERPOSE(hipStreamCreateWithPriority, create_with_priority)
PACUE_INTERPOSE(hipStreamGetPriority, get_priority)
PACUE_INTERPOSE(hipStreamGetPriority_spt, get_priority)

}  // namespace pacue::hip
