#include "core/threads.h"

#include <c10/core/InferenceMode.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <fstream>
#include <latch>
#include <thread>

#include "../support/files.h"
#include "core/cpu_quota.h"

namespace torchlink {
namespace {

struct Place {
  std::thread::id thread;
  int threads;
};

Place placeOf(Demand demand) {
  return guarded("test", ErrorKind::Model, demand, [] {
    EXPECT_TRUE(c10::InferenceMode::is_enabled());
    return Place{std::this_thread::get_id(), omp_get_max_threads()};
  });
}

TEST(RunBounded, KeepsASmallJobOnItsCallerAndRestoresTheThread) {
  placeOf({});
  const int before = omp_get_max_threads();
  omp_set_num_threads(5);
  const Place place = placeOf({.work = 100});
  EXPECT_EQ(place.thread, std::this_thread::get_id());
  EXPECT_EQ(place.threads, 1);
  EXPECT_EQ(omp_get_max_threads(), 5);
  EXPECT_FALSE(c10::InferenceMode::is_enabled());
  omp_set_num_threads(before);
}

TEST(RunBounded, GivesALoneLargeJobEveryCoreUpToItsLimit) {
  EXPECT_EQ(placeOf(largeJob).threads, availableThreads());
  const Place limited = placeOf({largeJob.work, 1});
  EXPECT_EQ(limited.threads, 1);
  EXPECT_EQ(limited.thread, std::this_thread::get_id());
}

TEST(RunBounded, KeepsALargeJobOnItsCallerWhileTheCoresAreBusy) {
  std::latch started(1);
  std::latch seen(1);
  const std::jthread busy([&] {
    runBounded(largeJob, [&] {
      started.count_down();
      seen.wait();
    });
  });
  started.wait();
  const Place place = placeOf(largeJob);
  seen.count_down();
  EXPECT_EQ(place.thread, std::this_thread::get_id());
  EXPECT_EQ(place.threads, 1);
}

TEST(RunBounded, BringsBackWhatALargeJobThrows) {
  EXPECT_THROW(runBounded(largeJob, [] { throw std::range_error("x"); }), std::range_error);
  EXPECT_EQ(placeOf(largeJob).threads, availableThreads());
}

std::optional<int> quotaGiven(const std::map<std::string, std::string>& files) {
  const test::TempFolder root;
  for (const auto& [name, text] : files) {
    create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text << '\n';
  }
  return cpuQuota(root.path());
}

TEST(CpuQuota, FollowsTheTightestGroup) {
  const std::string self = "proc/self/cgroup";
  EXPECT_EQ(quotaGiven({}), std::nullopt);
  EXPECT_EQ(quotaGiven({{self, "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quotaGiven({{self, "0::/"}, {"sys/fs/cgroup/cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quotaGiven({{self, "0::/pod/app"},
                        {"sys/fs/cgroup/pod/cpu.max", "300000 100000"},
                        {"sys/fs/cgroup/pod/app/cpu.max", "800000 100000"}}),
            3);
  EXPECT_EQ(quotaGiven({{self, "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            1);
}

}  // namespace
}  // namespace torchlink
