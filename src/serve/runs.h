#pragma once

// Running requests to their end. Neither function throws.

#include <memory>
#include <span>

#include "serve/batcher.h"
#include "serve/request.h"

namespace torchlink {

void runAlone(Request& request);

/// Runs requests with equal keys as one batch if that works, and else one by one, so that a bad
/// request fails alone.
void runTogether(std::span<const std::shared_ptr<Request>> requests, Batcher& batcher,
                 Counters& counters);

}  // namespace torchlink
