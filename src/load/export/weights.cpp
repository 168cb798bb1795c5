#include "load/export/weights.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <vector>

#include "core/aten.h"
#include "load/export/schema.h"

namespace torchlink::pt2 {
namespace {

std::int64_t countOf(const Json& size) {
  const std::int64_t count = integerOf(size.at("as_int"));
  if (count < 0) {
    malformed("a weight has the size, stride or offset ", count);
  }
  return count;
}

std::vector<std::int64_t> countsOf(const Json& sizes) {
  std::vector<std::int64_t> counts;
  for (const Json& size : sizes) {
    counts.push_back(countOf(size));
  }
  return counts;
}

}  // namespace

at::Tensor Weights::read(const std::string& program, const std::string& name) {
  // A buffer that is not persistent is among the constants.
  for (const char* kind : {"weights", "constants"}) {
    const std::string folder = std::string("data/") + kind + "/";
    const Json& entry =
        optionalMember(config(folder + program + "_" + kind + "_config.json"), name);
    if (!entry.is_null()) {
      return view(name, folder, entry);
    }
  }
  malformed("it has no weight named '", name, "'");
}

const Json& Weights::config(const std::string& record) {
  if (!configs_.contains(record)) {
    configs_.emplace(record, parseJson(archive_.text(record)));
  }
  return configs_.at(record).at("config");
}

const c10::Storage& Weights::storage(const std::string& record) {
  if (!storages_.contains(record)) {
    const at::Tensor bytes = at::empty({0}, at::kByte).set_(archive_.storage(record));
    storages_.emplace(record, bytes.to(device_).storage());
  }
  return storages_.at(record);
}

at::Tensor Weights::view(const std::string& name, const std::string& folder, const Json& entry) {
  if (entry.at("use_pickle").get<bool>()) {
    fail(ErrorKind::Model, "the weight '", name,
         "' is a pickled Python object, such as a tensor subclass; export with plain tensors");
  }
  const Json& meta = entry.at("tensor_meta");
  const auto options = at::dtype(scalarTypeOf(meta.at("dtype"))).device(device_);
  const std::vector<std::int64_t> sizes = countsOf(meta.at("sizes"));
  const std::vector<std::int64_t> strides = countsOf(meta.at("strides"));
  const std::int64_t offset = countOf(meta.at("storage_offset"));
  if (layoutOf(meta.at("layout")) != at::kStrided || sizes.size() != strides.size()) {
    malformed("the weight '", name, "' does not have a stride for each size");
  }
  if (std::ranges::count(sizes, 0) > 0) {
    return at::empty(sizes, options);
  }
  const c10::Storage& data = storage(folder + textOf(entry.at("path_name")));
  if (data.nbytes() == 0) {
    fail(ErrorKind::Model, "the weight '", name,
         "' has no data: the model was exported with meta or fake tensors");
  }
  // This throws on overflow. Without the check, set_ would grow the storage.
  const std::size_t needed =
      at::detail::computeStorageNbytes(sizes, strides, options.dtype().itemsize(), offset);
  if (needed > data.nbytes()) {
    malformed("the weight '", name, "' of shape ", describe(sizes), " needs ", needed,
              " bytes, but its record has ", data.nbytes());
  }
  return at::empty({0}, options).set_(data, offset, sizes, strides);
}

}  // namespace torchlink::pt2
