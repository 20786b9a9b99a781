#include "cutter.h"

#include <unistd.h>

#include "pieces.h"

namespace pacue::vk {
namespace {

// Short steps go together up to this long, since a submission for each would starve the device.
constexpr Ns kLongestRun = kMs;
// To the gate, all such runs are one kernel whose items are their expected microseconds.
constexpr uint64_t kRunKernel = UINT64_MAX;

// How many work-groups keep a device busy. Vulkan does not tell how many cores a card has.
uint64_t groups_to_fill(const Identity& device) {
  static const uint64_t cores = std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  if (device.type == static_cast<uint32_t>(Kind::kCpu)) return 4 * cores;
  return device.integrated != 0 ? 128 : 512;
}

template <typename Info>
class Cutter {
 public:
  Cutter(Queue& queue, const Submission<Info>& whole)
      : queue_(queue), pieces_(queue, whole), units_(pieces_.units()) {}

  std::optional<VkResult> run() {
    if (units_.empty()) return {};
    try {
      while (result_ == VK_SUCCESS && pieces_.next() < units_.size()) {
        if (!send_short_units()) send_unit();
      }
    } catch (const std::exception&) {
      if (ticket_ != 0) queue_.gate().reject(ticket_);
      if (!begun_) return {};
      result_ = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    // Any other error would promise the application that nothing has run.
    return result_ != VK_SUCCESS && begun_ ? VK_ERROR_DEVICE_LOST : result_;
  }

 private:
  Launch launch_of(uint64_t kernel, uint64_t items) const {
    Launch launch;
    launch.key = queue_.key(kernel, items);
    launch.items = items;
    launch.impatient = queue_.device->waits_for_timelines;
    return launch;
  }

  Verdict admit(const Launch& launch, bool arriving) {
    queue_.gate().collect();
    const Verdict verdict = queue_.gate().admit(launch, arriving && begun_);
    ticket_ = verdict.ticket;
    return verdict;
  }

  void send(size_t end, const Slice* slice, Stamps::Listener listener) {
    const Submission<Info> piece = pieces_.take(end, slice);
    const bool first = !std::exchange(begun_, true);
    result_ = queue_.send(piece, ticket_, std::move(listener));
    ticket_ = 0;
    if (result_ != VK_SUCCESS) {
      begun_ = !first;
    } else if (pieces_.next() < units_.size()) {
      queue_.buffers.fence_submitted();
    }
  }

  // False unless the next two, at least, are short.
  bool send_short_units() {
    std::vector<uint64_t> names;
    Ns expected = 0;
    for (size_t index = pieces_.next(); index < units_.size(); ++index) {
      const Ns time = queue_.step_times->of(units_[index].name());
      if (expected + time > kLongestRun) break;
      expected += time;
      names.push_back(units_[index].name());
    }
    if (names.size() < 2) return false;
    const size_t end = pieces_.next() + names.size();
    admit(launch_of(kRunKernel, expected / kUs + 1), true);
    send(end, nullptr, [times = queue_.step_times, names = std::move(names)](Ns used) {
      if (used < 4 * kLongestRun) return;
      for (const uint64_t name : names) times->note(name, kForever);  // one of them has grown
    });
    return true;
  }

  Pipeline::Twin twin_for(const Unit& unit, uint64_t granule) const {
    if (unit.tape == nullptr) return {VK_NULL_HANDLE, Whole::kNotUnderstood};
    const Step& step = unit.tape->steps()[unit.step];
    if (step.pipeline == nullptr) return {VK_NULL_HANDLE, Whole::kNoSeam};
    if (step.items < 2 * granule) return {VK_NULL_HANDLE, Whole::kFewGroups};
    return step.pipeline->twin(step.grid);
  }

  void send_unit() {
    const size_t end = pieces_.next() + 1;
    const Unit& unit = units_[end - 1];
    Launch launch = launch_of(unit.kernel, unit.items);
    launch.granule = Launch::kUndecided;
    Verdict verdict = admit(launch, true);
    Slice slice;
    if (verdict.kind == Verdict::Kind::kDecideGranule) {
      const uint64_t granule = groups_to_fill(queue_.device->identity);
      const Pipeline::Twin twin = twin_for(unit, granule);
      slice.twin = twin.handle;
      launch.granule = twin.handle != VK_NULL_HANDLE ? granule : launch.items;
      launch.whole = twin.obstacle;
      verdict = admit(launch, false);
    }
    for (;; verdict = admit(launch, false)) {
      slice.first = std::exchange(slice.end, slice.end + verdict.items);
      const double part = static_cast<double>(verdict.items) / static_cast<double>(unit.items);
      send(end, verdict.items != unit.items ? &slice : nullptr,
           [times = queue_.step_times, name = unit.name(), part](Ns used) {
             times->note(name, scale(used, 1 / part));
           });
      launch.items -= verdict.items;
      launch.sliced = true;
      if (launch.items == 0 || result_ != VK_SUCCESS) return;
    }
  }

  Queue& queue_;
  Pieces<Info> pieces_;
  const std::vector<Unit>& units_;
  Ticket ticket_ = 0;   // of a piece that has yet to be submitted
  bool begun_ = false;  // the driver may have some of the work
  VkResult result_ = VK_SUCCESS;
};

}  // namespace

template <typename Info>
std::optional<VkResult> submit_in_pieces(Queue& queue, const Submission<Info>& whole) {
  return Cutter<Info>(queue, whole).run();
}

template std::optional<VkResult> submit_in_pieces(Queue&, const Submission<VkSubmitInfo>&);
template std::optional<VkResult> submit_in_pieces(Queue&, const Submission<VkSubmitInfo2>&);

}  // namespace pacue::vk
