// Gives the streams of an application that is never in front the driver's lowest priority.
#pragma once

namespace pacue::hip {

// Before the stream is destroyed.
void forget_stream(void* stream);

}  // namespace pacue::hip
