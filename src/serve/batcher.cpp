#include "serve/batcher.h"

#include <algorithm>
#include <array>
#include <utility>

#include "serve/samples.h"

namespace torchlink {
namespace {

constexpr std::size_t maxVerdicts = 1024;

}  // namespace

Batcher::Batcher(const Executor& method, const Value& padding)
    : method_(method), layout_(method.signature(), padding) {
  if (method.changesInputs()) {
    refuseBatching("it changes its inputs in place");
  }
  const std::optional<Rows> shorter = madeUpRows(layout_, 8);
  const std::optional<Rows> longer = madeUpRows(layout_, 12);
  // Only a file with a fixed graph has the shapes for this, so one trial speaks for all its calls.
  passedAtLoad_ = shorter && longer && passes(*shorter, *longer, nullptr);
  needsSample_ = !passedAtLoad_;
}

bool Batcher::allows(BatchLayout::Calls calls, Watcher* watcher) {
  if (passedAtLoad_) {
    return true;
  }
  const std::scoped_lock lock(mutex_);
  const Rows& first = *calls.front();
  try {
    tryVaried(firstCall_, first, first, watcher);
  } catch (const Error& error) {
    refusal_ = error;
  }
  if (refusal_) {
    throw Error(*refusal_);
  }
  needsSample_ = !firstCall_.passed && firstCall_.trialsLeft > 0;
  if (calls.size() == 1) {
    return false;
  }
  const auto other =
      std::ranges::find_if(calls, [&](auto* rows) { return rows->lengths != first.lengths; });
  const bool padded = other != calls.end();
  if (verdicts_.size() > maxVerdicts) {
    verdicts_.clear();
  }
  Verdict& verdict = verdicts_[{first.key, padded}];
  try {
    tryVaried(verdict, first, padded ? **other : *calls.back(), watcher);
  } catch (const Error&) {
    return false;  // Such calls have worked alone, and go on doing so.
  }
  return verdict.passed;
}

void Batcher::tryVaried(Verdict& verdict, const Rows& first, Rows second, Watcher* watcher) const {
  if (verdict.passed || verdict.trialsLeft == 0) {
    return;
  }
  try {
    second.inputs = varied(second.inputs, verdict.trialsLeft--);
    verdict.passed = passes(first, second, watcher);
  } catch (const Error& error) {
    // A lack of memory says nothing about the model.
    if (error.kind() != ErrorKind::OutOfMemory) {
      verdict.trialsLeft = 0;
      throw;
    }
  }
}

bool Batcher::passes(const Rows& first, const Rows& second, Watcher* watcher) const {
  const std::array calls{&first, &second};
  std::vector<Value> alone;
  Value together;
  try {
    alone = {runAlone(first.inputs, watcher), runAlone(second.inputs, watcher)};
    together = runAlone(layout_.join(calls), watcher);
  } catch (const Error&) {
    return false;  // The model does not take these inputs, which says nothing about others.
  }
  if (!agree(Value::list(layout_.split(together, calls)), Value::list(alone),
             method_.precision())) {
    refuseBatching(std::string("its rows affect each other") +
                   (first.lengths == second.lengths ? "" : ", or the padding does") +
                   ": a trial batch changed their results");
  }
  // Mixing two rows that are alike may change nothing.
  return first.inputs.toByteArray() != second.inputs.toByteArray();
}

Value Batcher::runAlone(const Value& inputs, Watcher* watcher, int maxThreads) const {
  Stack stack = method_.bind({{}, inputs});
  Demand demand = method_.demandOf(stack);
  demand.maxThreads = maxThreads > 0 ? maxThreads : demand.maxThreads;
  return method_.run(std::move(stack), demand, watcher);
}

std::vector<Value> Batcher::run(BatchLayout::Calls calls, int maxThreads, Watcher* watcher) const {
  return layout_.split(runAlone(layout_.join(calls), watcher, maxThreads), calls);
}

}  // namespace torchlink
