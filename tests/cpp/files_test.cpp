// .npy and safetensors files. The Python suite checks both against their own packages.

#include "torchlink/files.h"

#include <gtest/gtest.h>

#ifndef _WIN32
#include <sys/resource.h>

#include <csignal>
#endif

#include "support/compare.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/samples.h"

namespace torchlink::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string lengthField(std::size_t length, int width) {
  std::string field;
  for (; width > 0; --width, length /= 256) {
    field += static_cast<char>(length % 256);
  }
  return field;
}

class Files : public testing::Test {
 protected:
  Tensor npy(const std::string& header, const std::string& data = "", char version = 1) const {
    const std::string start = "\x93NUMPY"s + version + '\0';
    return TensorFiles::loadNpy(folder.write(
        "a", start + lengthField(header.size(), version == 1 ? 2 : 4) + header + data));
  }

  Tensor npyOf(const std::string& descr, const std::string& shape, const std::string& data) const {
    return npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", data);
  }

  Value safetensors(const std::string& header, const std::string& data = "") const {
    return TensorFiles::loadSafetensors(
        folder.write("a", lengthField(header.size(), 8) + header + data));
  }

  static std::string entry(const std::string& name, const std::string& shape,
                           const std::string& offsets, const std::string& dtype = "U8") {
    return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape +
           R"(,"data_offsets":)" + offsets + "}";
  }

  std::ptrdiff_t fileCount() const {
    return std::distance(fs::directory_iterator(folder.path()), {});
  }

  const TempFolder folder;
  const Path path = folder / u8"fire \U0001F525";
  const Tensor three = Tensor::arange(1, 4, 1, DType::Uint8);
};

TEST_F(Files, KeepEveryBitOfAnyTensor) {
  Samples samples(5);
  std::vector<Value> names;
  std::vector<Value> tensors;
  for (int round = 150; round > 0; --round) {
    const auto [tensor, elements] = samples.tensor();
    if (info(tensor.dtype()).numpyKind != 0) {
      TensorFiles::saveNpy(path, tensor);
      ASSERT_EQ((fs::file_size(path) - elements.size()) % 64, 0U);
      ASSERT_EQ(TensorFiles::loadNpy(path).toByteArray(), tensor.toByteArray());
    }
    if (tensor.dtype() != DType::Complex128) {
      names.emplace_back("\"\n\0\xf0\x9f\x94\xa5"s + std::to_string(round));
      tensors.emplace_back(tensor);
    }
  }
  const Value dict = Value::dict(names, tensors);
  const Value metadata = Value::dict(names, names);
  TensorFiles::saveSafetensors(path, dict, metadata);
  EXPECT_TRUE(TensorFiles::loadSafetensors(path).toByteArray() == dict.toByteArray());
  EXPECT_TRUE(matches(TensorFiles::loadSafetensorsMetadata(path), metadata));

  const Value empty = Value::dict({}, {});
  TensorFiles::saveSafetensors(path, empty);
  EXPECT_TRUE(matches(TensorFiles::loadSafetensors(path), empty));
  EXPECT_TRUE(matches(TensorFiles::loadSafetensorsMetadata(path), empty));
}

TEST_F(Files, AreRefusedWhereverTheyAreCut) {
  TensorFiles::saveNpy(folder / "npy", three);
  TensorFiles::saveSafetensors(folder / "safe", Value::dict({"a"}, {three}));
  for (Bytes bytes = readFile(folder / "npy"); !bytes.empty();) {
    bytes.pop_back();
    EXPECT_ERROR(TensorFiles::loadNpy(folder.write("cut", bytes)), Io, "truncated", "cut'");
  }
  for (Bytes bytes = readFile(folder / "safe"); !bytes.empty();) {
    bytes.pop_back();
    EXPECT_ERROR(TensorFiles::loadSafetensors(folder.write("cut", bytes)), Io, "truncated", "cut'");
  }
}

TEST_F(Files, NpyReadsEveryVersionAndOrder) {
  const Tensor expected = Tensor::arange(1, 7, 1, DType::Int16).reshape({2, 3});
  for (const char version : {'\1', '\2', '\3'}) {
    const Tensor tensor = npy("{\"shape\":(2L, 3L),'fortran_order': True, 'descr': '>i2', } \n",
                              "\0\1\0\4\0\2\0\5\0\3\0\6"s, version);
    EXPECT_TRUE(matches(tensor, expected));
    EXPECT_EQ(tensor.memoryFormat(), MemoryFormat::Contiguous);
  }
  EXPECT_EQ(npyOf("'|b1'", "()", "\7").asMemory().bytes[0], std::byte{1});
}

TEST_F(Files, NpyNamesWhatItCannotRead) {
  EXPECT_ERROR(npyOf("'|O'", "()", ""), WrongType, "object");
  EXPECT_ERROR(npyOf("[('a', '<f4')]", "()", ""), WrongType, "structured");
  EXPECT_ERROR(npyOf("'<u2'", "()", "12"), WrongType, "uint16");
  EXPECT_ERROR(npyOf("'<U3'", "()", ""), WrongType, "<U3");
  EXPECT_ERROR(npyOf("'<f4'", "(-1,)", ""), Io, "a size", "-1");
  EXPECT_ERROR(npyOf("'<f4'", "(99999999999999999999,)", ""), Io, "a size");
  EXPECT_ERROR(npyOf("'<f4'", "(1000000000000000,)", ""), Io, "truncated");
  EXPECT_ERROR(npyOf("'<f4'", "(4294967296, 4294967296)", ""), Io, "too large");
  EXPECT_ERROR(npy("{'descr': '<f4', 'shape': ()}"), Io, "fortran_order");
  EXPECT_ERROR(npy("{'shape': (), 'shape': ()}"), Io, "unexpected key 'shape'");
  EXPECT_ERROR(npy("{'descr"), Io, "a string");
  EXPECT_ERROR(npy("{}", "", 4), Io, "version 4.0");
  EXPECT_ERROR(npy(std::string(2 << 20, ' '), "", 2), Io, "at most 1048576");
  EXPECT_ERROR(TensorFiles::loadNpy(folder.write("a", "PK\3\4....")), Io, ".npz");
  EXPECT_ERROR(TensorFiles::loadNpy(folder.write("a", "1,2,3\n4,5,6")), Io, "'1,2,3\\n'");
}

TEST_F(Files, SafetensorsKeepTheHeadersOrderAndSkipUnknownFields) {
  const Value loaded =
      safetensors("{" + entry("z", "[3]", "[1,4]") + R"(,"__metadata__":null,)" +
                      entry("a", R"([],"more":{"shape":[1.5,"x"]})", "[0,1]", "BOOL") + "}  ",
                  "\7\1\2\3");
  EXPECT_TRUE(matches(loaded, Value::dict({"z", "a"}, {three, Tensor::from(true)})));
}

TEST_F(Files, SafetensorsAreCheckedBeforeAnyTensorIsRead) {
  const std::string first = "{" + entry("a", "[2]", "[0,2]");
  EXPECT_ERROR(safetensors(first + "," + entry("b", "[2]", "[1,3]") + "}", "123"), Io, "overlap");
  EXPECT_ERROR(safetensors(first + "," + entry("b", "[1]", "[3,4]") + "}", "1234"), Io, "gap");
  EXPECT_ERROR(safetensors(first + "," + entry("a", "[1]", "[2,3]") + "}", "123"), Io, "twice");
  EXPECT_ERROR(safetensors(first + "}", "123"), Io, "left over");
  EXPECT_ERROR(safetensors(first, "12"), Io, "JSON");
  const auto one = [&](const auto&... fields) { safetensors("{" + entry("a", fields...) + "}"); };
  EXPECT_ERROR(one("[3]", "[0,2]"), Io, "'a'", "3 bytes", "[0, 2]");
  EXPECT_ERROR(one("[1000000000000000]", "[0,1000000000000000]"), Io, "truncated");
  EXPECT_ERROR(one("[4294967296,4294967296]", "[0,0]"), Io, "too large");
  EXPECT_ERROR(one("[-1]", "[0,0]"), Io, "negative", "'shape'");
  EXPECT_ERROR(one("[[0]]", "[0,0]"), Io, "array", "'shape'");
  EXPECT_ERROR(one("[0]", "[0]"), Io, "two data_offsets");
  EXPECT_ERROR(one("[0]", "[0,0]", "U16"), WrongType, "'a'", "U16");
  EXPECT_ERROR(safetensors("[]"), Io, "array", "object");
  EXPECT_ERROR(safetensors(R"({"a":1})"), Io, "'a'");
  EXPECT_ERROR(safetensors(R"({"__metadata__":{"k":1}})"), Io, "'k'");
  EXPECT_ERROR(safetensors(R"({"a":{"b":)" + std::string(100'000, '[')), Io, "nested");
  EXPECT_ERROR(TensorFiles::loadSafetensors(folder.write("a", "not a header")), Io, "100000000");
}

TEST_F(Files, ARefusedSaveLeavesTheOldFile) {
  const auto save = [&](const Value& name, const Value& item, const Value& metadata = Value()) {
    TensorFiles::saveSafetensors(path, Value::dict({name}, {item}), metadata);
  };
  TensorFiles::saveNpy(path, three);
  EXPECT_ERROR(TensorFiles::saveNpy(path, three.to(DType::Bfloat16)), WrongType, "bfloat16");
  EXPECT_ERROR(TensorFiles::saveNpy(path, Tensor()), InvalidState, "undefined");
  EXPECT_ERROR(TensorFiles::saveSafetensors(path, three), WrongType, "dict", "tensor");
  EXPECT_ERROR(save("a", three.to(DType::Complex128)), WrongType, "'a'", "complex128");
  EXPECT_ERROR(save("a", Tensor()), InvalidState, "'a'");
  EXPECT_ERROR(save("a", 1), WrongType, "'a'", "int");
  EXPECT_ERROR(save(1, three), WrongType, "key 1");
  EXPECT_ERROR(save("__metadata__", three), InvalidArgument, "reserved");
  EXPECT_ERROR(save("a", three, Value::dict({"k"}, {1})), WrongType, "metadata", "'k'");
  EXPECT_TRUE(matches(TensorFiles::loadNpy(path), three));
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Files, NameAPathThatTheyCannotUse) {
  EXPECT_ERROR(TensorFiles::loadNpy(path), FileNotFound, "fire \xf0\x9f\x94\xa5");
  EXPECT_ERROR(TensorFiles::saveNpy(path / "inner", three), FileNotFound, "inner");
  EXPECT_ERROR(TensorFiles::loadSafetensors(folder.path()), Io, "folder");
  EXPECT_ERROR(TensorFiles::saveNpy(folder.path(), three), Io, "folder");
  EXPECT_ERROR(TensorFiles::saveNpy(folder / "a\0b"s, three), InvalidArgument, "NUL");
  EXPECT_EQ(fileCount(), 0);
}

// On demand, since it takes 9 GiB of memory and 4 GiB of disk: --gtest_also_run_disabled_tests.
TEST_F(Files, DISABLED_KeepTensorsPastTwoAndFourGibibytes) {
  for (const std::int64_t size : {(std::int64_t{1} << 31) + 6, (std::int64_t{1} << 32) + 6}) {
    for (const DType dtype : {DType::Uint8, DType::Int16}) {
      const Tensor tensor = Tensor::zeros({size / info(dtype).size}, dtype);
      tensor.slice(0, -3, size).copyFrom(three);
      const auto check = [&](const Tensor& back) {
        EXPECT_EQ(back.shape(), tensor.shape());
        EXPECT_TRUE(matches(back.slice(0, -3, size), three.to(dtype)));
        EXPECT_TRUE(matches(back.max(), Tensor::from(3, dtype)));
      };
      check(Tensor::fromByteArray(tensor.toByteArray()));
      TensorFiles::saveNpy(path, tensor);
      check(TensorFiles::loadNpy(path));
      fs::remove(path);
      TensorFiles::saveSafetensors(path, Value::dict({"a", "b"}, {tensor, three}));
      const Value loaded = TensorFiles::loadSafetensors(path);
      check(loaded.get("a").toTensor());
      EXPECT_TRUE(matches(loaded.get("b"), three));
      fs::remove(path);
    }
  }
}

#ifndef _WIN32
TEST_F(Files, ASaveThatRunsOutOfRoomLeavesTheOldFile) {
  TensorFiles::saveNpy(path, three);
  rlimit old{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &old), 0);
  const rlimit small{1000, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  // The first fails as it is written, the second only when its buffer is flushed.
  const auto large =
      fails([&] { TensorFiles::saveNpy(path, Tensor::ones({99'999})); }, ErrorKind::Io);
  const auto little =
      fails([&] { TensorFiles::saveNpy(path, Tensor::ones({220})); }, ErrorKind::Io);
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(large);
  EXPECT_TRUE(little);
  EXPECT_TRUE(matches(TensorFiles::loadNpy(path), three));
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Files, ASaveKeepsLinksAndPermissions) {
  const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
  fs::create_symlink(path.filename(), folder / "link");
  TensorFiles::saveNpy(folder / "link", Tensor::ones({1}));
  fs::permissions(path, ownerOnly);
  TensorFiles::saveNpy(folder / "link", three);
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), ownerOnly);
  EXPECT_TRUE(matches(TensorFiles::loadNpy(path), three));

  fs::create_symlink("loop", folder / "loop");
  EXPECT_ERROR(TensorFiles::saveNpy(folder / "loop", three), Io, "loop");
}
#endif

}  // namespace
}  // namespace torchlink::test
