#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "run/checkpoints.h"
#include "torchlink/profile.h"

namespace torchlink {

struct Profile::Data {
  struct Run {
    const std::string* name;  ///< A key of `totals`.
    double start;
    double seconds;
  };
  struct Total {
    double seconds = 0;
    std::int64_t runs = 0;
  };

  std::vector<Run> runs;
  std::map<std::string, Total, std::less<>> totals;
};

/// Times the stretch from each checkpoint to the next.
class Profiler final : public Watcher {
 public:
  void reach(OperatorName name) override;
  Profile finish();

 private:
  Profile::Data data_;
  OperatorName running_;
  Clock::time_point since_;
  double elapsed_ = 0;
};

}  // namespace torchlink
