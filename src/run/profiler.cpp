#include "run/profiler.h"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/access.h"
#include "core/errors.h"
#include "io/file.h"

namespace torchlink {
namespace {

constexpr std::size_t maxTracedRuns = 1'000'000;

const Profile::Data::Total& totalOf(const Profile::Data& data, std::string_view name) {
  const auto total = data.totals.find(name);
  if (total == data.totals.end()) {
    fail(ErrorKind::MissingKey, "no operator '", name, "' ran in this profile");
  }
  return total->second;
}

}  // namespace

void Profiler::reach(OperatorName name) {
  if (running_) {
    const double seconds = std::chrono::duration<double>(Clock::now() - since_).count();
    auto& [key, total] = *data_.totals.try_emplace(running_->toQualString()).first;
    if (data_.runs.size() < maxTracedRuns) {
      data_.runs.push_back({&key, elapsed_, seconds});
    }
    total.seconds += seconds;
    ++total.runs;
    elapsed_ += seconds;
  }
  running_ = name;
  since_ = Clock::now();
}

Profile Profiler::finish() { return detail::Access::make<Profile>(std::move(data_)); }

std::vector<std::string> Profile::operators() const {
  std::vector<std::string> names;
  for (const auto& [name, total] : data_->totals) {
    names.emplace_back(name);
  }
  std::ranges::sort(names, std::greater(), [&](const std::string& name) { return seconds(name); });
  return names;
}

double Profile::totalSeconds() const {
  double sum = 0;
  for (const auto& [name, total] : data_->totals) {
    sum += total.seconds;
  }
  return sum;
}

double Profile::seconds(std::string_view name) const { return totalOf(*data_, name).seconds; }

double Profile::share(std::string_view name) const {
  return seconds(name) > 0 ? seconds(name) / totalSeconds() : 0;
}

std::int64_t Profile::runs(std::string_view name) const { return totalOf(*data_, name).runs; }

void Profile::saveTrace(const Path& path) const {
  nlohmann::json events = nlohmann::json::array();
  for (const Data::Run& run : data_->runs) {
    events.push_back({{"name", *run.name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", run.start * 1e6},
                      {"dur", run.seconds * 1e6}});
  }
  const std::string text = nlohmann::json{{"traceEvents", std::move(events)}}.dump();
  OutputFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

std::string Profile::toString() const {
  std::ostringstream out;
  out << std::fixed << "        ms   share    runs  operator\n";
  for (const std::string& name : operators()) {
    out << std::setprecision(3) << std::setw(10) << seconds(name) * 1e3 << std::setprecision(1)
        << std::setw(7) << share(name) * 100 << '%' << std::setw(8) << runs(name) << "  " << name
        << '\n';
  }
  out << std::setprecision(3) << std::setw(10) << totalSeconds() * 1e3 << "  in all";
  return out.str();
}

}  // namespace torchlink
