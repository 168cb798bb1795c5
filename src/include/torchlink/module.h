#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/call.h"
#include "torchlink/comparison.h"
#include "torchlink/memory.h"
#include "torchlink/options.h"
#include "torchlink/precision.h"
#include "torchlink/profile.h"
#include "torchlink/signature.h"
#include "torchlink/stats.h"
#include "torchlink/tensor.h"
#include "torchlink/value.h"

namespace torchlink {

/// A loaded model. Any number of threads may call it at once.
///
/// Each call is checked against the signature before anything runs. A call that fails leaves the
/// model usable, and no result shares memory with the model.
class TORCHLINK_API Module {
 public:
  /// Loads a torch.export file, a TorchScript file or an AOTInductor package, told apart by
  /// content. The file is not needed afterwards.
  static Module load(const Path& path, const Options& options = Options());
  /// Loads a model from the bytes of its file, which are not needed afterwards.
  static Module load(ByteView bytes, const Options& options = Options());
  /// Loads a model from a stream, which is read to its end and left open.
  static Module load(const Reader& stream, const Options& options = Options());
  /// Describes a model file under the keys format, bytes, parameters, precision, extra_files and
  /// methods. Each method has signature, inputs, output, ranges, and the counts of its operators as
  /// saved (operators) and as they would run (optimized). It never loads a
  /// compiled package's code.
  static Value inspect(const Path& path, const Options& options = Options());

  /// Runs a model that takes tensors and gives one tensor.
  Tensor forward(const std::vector<Tensor>& inputs) const;
  /// Runs the model on arguments given by position.
  Value call(const std::vector<Value>& arguments) const;
  /// Runs the model on arguments given by name, in any order.
  Value callNamed(const Value& keywords) const;
  /// Runs the model on some arguments given by position and the others by name.
  Value callMixed(const std::vector<Value>& arguments, const Value& keywords) const;
  /// Runs the model as callMixed does, and asks `interrupted`, on this thread and about every 20
  /// ms, whether to cancel the call.
  Value callInterruptibly(const std::vector<Value>& arguments, const Value& keywords,
                          const std::function<bool()>& interrupted) const;
  /// Starts a call and returns at once. The call keeps its inputs and the model alive. A wrong
  /// input and a full queue are errors of this method; all others belong to the call.
  Call callAsync(const std::vector<Value>& arguments, const Value& keywords = Value()) const;
  /// Fails each unfinished call that callAsync started on this object, as closing it does.
  void cancelPending() const;
  /// Runs the model once, outside any batch, and times each operator.
  Profile profile(const std::vector<Value>& arguments, const Value& keywords = Value()) const;
  /// Runs this model and a reference, each on its own copy of the arguments, and measures how far
  /// apart their outputs are.
  Comparison compare(const Module& reference, const std::vector<Value>& arguments,
                     const Value& keywords = Value()) const;
  /// Returns counts and timings of the calls to this model, whichever method they ran.
  Stats stats() const;

  /// Returns another method or program of the same file, which shares this one's weights and state.
  Module method(std::string_view name) const;
  /// Returns the names of the file's methods or programs.
  std::vector<std::string> methodNames() const;
  /// Returns what the model takes and gives.
  Signature signature() const;
  /// Makes up arguments by name that fit the signature: random floats, and ones for other dtypes.
  /// Dynamic sizes are given by name. Those left out are 1 for the batch and otherwise 32, as
  /// far as their ranges allow.
  Value sampleInputs(const Value& sizes = Value()) const;
  /// Returns the precision in use. It is float32 if the device or the model would not gain by the
  /// one that the options asked for.
  Precision precision() const;
  /// Returns the names of the extra files that were saved with the model.
  std::vector<std::string> extraFileNames() const;
  /// Returns a copy of an extra file's content.
  Bytes extraFile(std::string_view name) const;
  /// Describes the model's format, precision and signature.
  std::string toString() const;

  struct Data;

 private:
  explicit Module(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink
