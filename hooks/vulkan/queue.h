// A queue that runs shaders. Copy and video queues work beside those, and are left alone.
#pragma once

#include "batches.h"
#include "replay.h"
#include "stamps.h"
#include "step_times.h"

namespace pacue::vk {

struct Queue {
  Queue(std::shared_ptr<Device> its_device, uint32_t family)
      : device(std::move(its_device)),
        stamps(std::make_shared<Stamps>(*device, family)),
        buffers(*device, family) {}

  std::shared_ptr<Device> device;
  std::shared_ptr<Stamps> stamps;
  OwnBuffers buffers;
  std::shared_ptr<StepTimes> step_times = std::make_shared<StepTimes>();
  std::atomic<Gate*> known_gate{nullptr};
  std::atomic<uint64_t> frame{0};
  std::atomic<uint64_t> place_in_frame{0};

  // Not before it is used: many programs create a device only to look at it.
  Gate& gate() {
    if (known_gate == nullptr) known_gate = &Gate::of(device->identity, Timing::kStamped);
    return *known_gate;
  }

  uint64_t key(uint64_t kernel, uint64_t items) const {
    return Costs::key(mix(reinterpret_cast<uintptr_t>(this), kernel), items);
  }

  // Submits what the gate has admitted, between timestamps if it gave a ticket.
  template <typename Info>
  VkResult send(const Submission<Info>& submission, Ticket ticket, Stamps::Listener listener = {}) {
    const auto bracket = ticket != 0 ? stamps->take(working_batches(submission)) : nullptr;
    if (bracket) bracket->tell(std::move(listener));
    const VkResult result = bracket ? send_stamped(submission, *bracket) : submission.pass_on();
    if (result != VK_SUCCESS) {
      gate().reject(ticket);
    } else if (bracket) {
      gate().track(ticket, bracket);
    }
    return result;
  }

 private:
  template <typename Info>
  static size_t working_batches(const Submission<Info>& submission) {
    return std::count_if(submission.batches, submission.batches + submission.count,
                         [](const Info& batch) { return batch.*Version<Info>::kCount != 0; });
  }

  template <typename Info>
  static VkResult send_stamped(const Submission<Info>& submission, const Stamps::Bracket& bracket) {
    using V = Version<Info>;
    std::vector<Info> batches(submission.batches, submission.batches + submission.count);
    std::vector<std::vector<typename V::Item>> lists;
    auto pair = bracket.pairs().begin();
    for (Info& batch : batches) {
      if (batch.*V::kCount == 0 || pair == bracket.pairs().end()) continue;
      auto& list = lists.emplace_back(1, V::item(pair->before));
      list.insert(list.end(), batch.*V::kItems, batch.*V::kItems + batch.*V::kCount);
      list.push_back(V::item(pair++->after));
      batch.*V::kItems = list.data();
      batch.*V::kCount = list.size();
    }
    return submission.with(batches, submission.fence).pass_on();
  }
};

}  // namespace pacue::vk
