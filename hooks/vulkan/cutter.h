// Takes a submission through the gate in pieces.
#pragma once

#include "queue.h"

namespace pacue::vk {

// Returns once the last piece has been submitted. Nothing if none was: then it can still go whole.
template <typename Info>
std::optional<VkResult> submit_in_pieces(Queue& queue, const Submission<Info>& whole);

}  // namespace pacue::vk
