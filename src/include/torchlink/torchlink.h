#pragma once

// IWYU pragma: begin_exports
#include "torchlink/call.h"
#include "torchlink/comparison.h"
#include "torchlink/dtype.h"
#include "torchlink/error.h"
#include "torchlink/files.h"
#include "torchlink/index.h"
#include "torchlink/memory.h"
#include "torchlink/module.h"
#include "torchlink/options.h"
#include "torchlink/precision.h"
#include "torchlink/profile.h"
#include "torchlink/runtime.h"
#include "torchlink/signature.h"
#include "torchlink/stats.h"
#include "torchlink/tensor.h"
#include "torchlink/value.h"
// IWYU pragma: end_exports
