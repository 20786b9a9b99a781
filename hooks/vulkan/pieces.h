// Lists a submission's steps, and makes submissions of a few of them at a time.
#pragma once

#include "queue.h"

namespace pacue::vk {

// A step, or a whole command buffer that has none or cannot be cut.
struct Unit {
  size_t batch = 0;
  size_t item = 0;
  const Tape* tape = nullptr;  // null for a whole buffer
  size_t step = 0;
  uint64_t kernel = 0;
  uint64_t items = 1;

  uint64_t name() const { return mix(kernel, items); }
  bool shares_buffer(const Unit& other) const { return batch == other.batch && item == other.item; }
};

// The pieces go in order on one queue, so every barrier still divides the same commands. A batch's
// first piece waits for its semaphores, which holds back all later commands too, and its last piece
// signals, which covers all earlier ones. So does the fence, which goes with the very last piece.
template <typename Info>
class Pieces {
  using V = Version<Info>;

 public:
  Pieces(Queue& queue, const Submission<Info>& whole) : queue_(queue), whole_(whole) {
    const Device& device = *queue.device;
    bool understood = !device.misses_commands;
    for (size_t batch = 0; batch < whole.count; ++batch) {
      const Info& info = whole.batches[batch];
      understood = understood && V::is_plain(info);
      for (size_t item = 0; item < info.*V::kCount; ++item) {
        const Tape* tape = tape_of(device, V::buffer((info.*V::kItems)[item]));
        if ((tape == nullptr || tape->spoilt()) && device.suspends_passes) understood = false;
        add_units(batch, item, tape);
      }
    }
    if (!understood) units_.clear();
  }

  // None, if the submission has to go whole.
  const std::vector<Unit>& units() const { return units_; }
  // The first unit that has not gone entirely.
  size_t next() const { return next_; }

  // The units from next() until `end`, or a slice of next() alone. It is good until the next call.
  Submission<Info> take(size_t end, const Slice* slice = nullptr) {
    const bool resumes = slice != nullptr && slice->first != 0;
    const bool finishes = slice == nullptr || slice->end == units_[next_].items;
    const bool last = finishes && end == units_.size();
    const size_t end_batch = last ? whole_.count : units_[end - 1].batch + 1;
    batches_.assign(whole_.batches + next_batch_, whole_.batches + end_batch);
    extras_.assign(batches_.size(), {});

    size_t unit = next_;
    for (size_t index = 0; index < batches_.size(); ++index) {
      const size_t batch = next_batch_ + index;
      const bool opens = !is_in(unit - 1, batch) && !(resumes && is_in(unit, batch));
      auto& [items, values] = extras_[index];
      while (unit < end && is_in(unit, batch)) items.push_back(take_buffer(unit, end, slice));
      const bool closes = items.empty() || (finishes && !is_in(unit, batch));
      V::trim(batches_[index], opens, closes, values);
      batches_[index].*V::kItems = items.data();
      batches_[index].*V::kCount = items.size();
    }
    if (finishes) next_ = end;
    next_batch_ = is_in(next_, end_batch - 1) ? end_batch - 1 : end_batch;
    return whole_.with(batches_, last ? whole_.fence : queue_.buffers.fence());
  }

 private:
  void add_units(size_t batch, size_t item, const Tape* tape) {
    if (tape == nullptr || tape->spoilt() || tape->steps().empty()) {
      const Workload work = tape != nullptr ? tape->workload() : Workload{};
      const bool idle = tape != nullptr && !tape->spoilt();
      units_.push_back({batch, item, nullptr, 0, mix(work.kernel(), idle ? 1 : 2), work.items()});
      return;
    }
    for (size_t index = 0; index < tape->steps().size(); ++index) {
      const Step& step = tape->steps()[index];
      units_.push_back({batch, item, tape, index, step.kernel, step.items});
    }
  }

  bool is_in(size_t unit, size_t batch) const {
    return unit < units_.size() && units_[unit].batch == batch;
  }

  // Takes the units of one command buffer. If that is all of them, it is the application's own.
  typename V::Item take_buffer(size_t& unit, size_t end, const Slice* slice) {
    const Unit& first = units_[unit];
    while (unit < end && units_[unit].shares_buffer(first)) ++unit;
    const size_t last_step = units_[unit - 1].step;
    const bool starts = first.step == 0 && (slice == nullptr || slice->first == 0);
    if (first.tape == nullptr ||
        (starts && slice == nullptr && last_step + 1 == first.tape->steps().size())) {
      return (whole_.batches[first.batch].*V::kItems)[first.item];
    }
    if (starts) replay_.emplace(*queue_.device, *first.tape);
    Replay& replay = replay_.value();
    VkCommandBuffer buffer = queue_.buffers.begin();
    if (slice != nullptr) {
      replay.record(buffer, last_step, *slice);
    } else {
      replay.record(buffer, last_step);
    }
    queue_.buffers.end(buffer);
    return V::item(buffer);
  }

  Queue& queue_;
  const Submission<Info>& whole_;
  std::vector<Unit> units_;
  size_t next_ = 0;
  size_t next_batch_ = 0;
  std::optional<Replay> replay_;
  std::vector<Info> batches_;
  std::vector<std::pair<std::vector<typename V::Item>, typename V::Values>> extras_;
};

}  // namespace pacue::vk
