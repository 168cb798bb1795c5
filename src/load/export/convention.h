#pragma once

#include <memory>

#include "load/export/interface.h"
#include "load/model.h"

namespace torchlink::pt2 {

/// Returns a convention that checks each call against an interface. It binds one input for each
/// leaf that is not constant, and builds the result from one output for each leaf.
std::shared_ptr<const Convention> makeConvention(Interface description);

}  // namespace torchlink::pt2
