#include "python/arrays.h"

#include <algorithm>

#include "python/scalars.h"
#include "python/values.h"

namespace torchlink::python {
namespace {

// The binary interface of DLPack 1.

constexpr std::int32_t cpuDevice = 1;
constexpr std::int32_t cudaDevice = 2;
constexpr std::int32_t pinnedDevice = 3;
constexpr std::uint64_t readOnlyFlag = 1;
constexpr std::uint64_t copiedFlag = 2;

struct Description {
  void* data;
  std::int32_t deviceType;
  std::int32_t deviceIndex;
  std::int32_t rank;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byteOffset;
};

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* usedName = "used_dltensor";
  Description array;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* usedName = "used_dltensor_versioned";
  std::uint32_t majorVersion;
  std::uint32_t minorVersion;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Description array;
};

// The start of the table in __dlpack_c_exchange_api__, which spares a call of Python code.
struct Exchange {
  std::uint32_t majorVersion;
  std::uint32_t minorVersion;
  void* olderTable;
  void* allocate;
  int (*fromPython)(void* object, Versioned** result);
};

// Takes over a managed array, whether or not a tensor comes of it.
template <class Managed>
Tensor consume(Managed* managed, PyObject* source, IfIrregular choice) {
  std::shared_ptr<void> owner = ownedByPython(managed, [](void* held) {
    if (auto* dropped = static_cast<Managed*>(held); dropped->deleter != nullptr) {
      dropped->deleter(dropped);
    }
  });
  bool readOnly = false;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->majorVersion != 1) {
      throw Error(ErrorKind::WrongType,
                  "expected DLPack version 1, got " + std::to_string(managed->majorVersion));
    }
    readOnly = (managed->flags & readOnlyFlag) != 0;
  }
  const Description& array = managed->array;
  if (array.deviceType != cpuDevice && array.deviceType != pinnedDevice) {
    throw Error(ErrorKind::WrongType,
                "expected an array on the CPU, got one on DLPack device type " +
                    std::to_string(array.deviceType));
  }
  const auto row = std::ranges::find_if(dtypes(), [&](const DTypeInfo& candidate) {
    return candidate.dlpackCode == array.code && candidate.size * 8 == array.bits;
  });
  if (row == dtypes().end() || array.lanes != 1) {
    throw unsupportedDType(source, "DLPack type " + std::to_string(array.code) + " with " +
                                       std::to_string(array.bits * array.lanes) + " bits");
  }
  Shape shape(array.shape, array.shape + array.rank);
  if (array.data == nullptr && std::ranges::find(shape, 0) == shape.end()) {
    throw Error(ErrorKind::WrongType, "expected an array with data, got one that has only a shape");
  }
  Shape steps;
  if (array.strides != nullptr) {
    steps.assign(array.strides, array.strides + array.rank);
    for (std::int64_t& step : steps) {
      step *= row->size;
    }
  }
  return adopt({static_cast<std::byte*>(array.data) + array.byteOffset, row->dtype,
                std::move(shape), std::move(steps), false, readOnly, std::move(owner)},
               choice);
}

template <class Managed>
std::optional<Tensor> consumeCapsule(PyObject* capsule, PyObject* source, IfIrregular choice) {
  if (PyCapsule_IsValid(capsule, Managed::name) == 0) {
    return std::nullopt;
  }
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
  PyCapsule_SetName(capsule, Managed::usedName);
  return consume(managed, source, choice);
}

Tensor fromCapsule(PyObject* capsule, PyObject* source, IfIrregular choice) {
  if (std::optional<Tensor> tensor = consumeCapsule<Versioned>(capsule, source, choice)) {
    return *std::move(tensor);
  }
  if (std::optional<Tensor> tensor = consumeCapsule<Unversioned>(capsule, source, choice)) {
    return *std::move(tensor);
  }
  throw wrongType("a DLPack capsule that has not been used", capsule);
}

// Replaces a producer's refusal, of a sparse layout say, by a TypeError that names what it can.
[[noreturn]] void explainRefusal(PyObject* object) {
  if (PyErr_ExceptionMatches(PyExc_BufferError) == 0 &&
      PyErr_ExceptionMatches(PyExc_RuntimeError) == 0) {
    throw PythonError();
  }
  PyObject* parts[3] = {};
  PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
  PyErr_NormalizeException(&parts[0], &parts[1], &parts[2]);
  const Ref type(parts[0]);
  const Ref cause(parts[1]);
  Py_XDECREF(parts[2]);
  std::string message =
      std::string("expected a dense array on the CPU, got a ") + Py_TYPE(object)->tp_name;
  for (const char* name : {"dtype", "layout", "device"}) {
    if (const Ref trait = optionalAttribute(object, Ref(PyUnicode_FromString(name)).get())) {
      message += ", " + std::string(toText(Ref(PyObject_Str(trait.get())).get()));
    }
  }
  throw Error(ErrorKind::WrongType,
              message + ": " + std::string(toText(Ref(PyObject_Str(cause.get())).get())));
}

bool answersYes(PyObject* object, PyObject* question) {
  return Ref(PyObject_CallMethodNoArgs(object, question)).get() == Py_True;
}

// DLPack cannot say that a PyTorch tensor requires grad, or is lazily conjugated or negated.
Ref withoutTorchFlags(PyObject* object, IfIrregular choice) {
  static PyObject* const requiresGrad = interned("requires_grad");
  static PyObject* const isConj = interned("is_conj");
  static PyObject* const isNeg = interned("is_neg");
  Ref plain = Ref::to(object);
  const Ref tracked = optionalAttribute(object, requiresGrad);
  if (tracked.get() == Py_True) {
    plain = Ref(PyObject_CallMethod(object, "detach", nullptr));
  }
  if (tracked && optionalAttribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), isNeg) &&
      (answersYes(object, isConj) || answersYes(object, isNeg))) {
    if (choice == IfIrregular::Refuse) {
      throw cannotShare("its conjugate or negative bit set");
    }
    plain = Ref(PyObject_CallMethod(plain.get(), "resolve_conj", nullptr));
    plain = Ref(PyObject_CallMethod(plain.get(), "resolve_neg", nullptr));
  }
  return plain;
}

const Exchange* exchangeOf(PyObject* object) {
  static PyObject* const attribute = interned("__dlpack_c_exchange_api__");
  constexpr const char* name = "dlpack_exchange_api";
  const Ref capsule = optionalAttribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), attribute);
  if (!capsule || PyCapsule_IsValid(capsule.get(), name) == 0) {
    return nullptr;
  }
  const auto* table = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.get(), name));
  return table->majorVersion == 1 ? table : nullptr;
}

Ref requestCapsule(PyObject* object, PyObject* methodName) {
  const Ref method(PyObject_GetAttr(object, methodName));
  const Ref keywords(Py_BuildValue("{s(ii)}", "max_version", 1, 1));
  PyObject* capsule = PyObject_VectorcallDict(method.get(), nullptr, 0, keywords.get());
  if (capsule == nullptr && PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
    PyErr_Clear();  // A producer from before DLPack 1 takes no such keyword.
    capsule = PyObject_CallNoArgs(method.get());
  }
  if (capsule == nullptr) {
    explainRefusal(object);
  }
  return Ref(capsule);
}

// Its deleter needs no GIL, so a consumer may call it on any thread.
template <class Managed>
Ref makeCapsule(const Tensor& tensor, bool copied) {
  struct Shared {
    SharedMemory memory;
    Shape shape;
    Shape strides;
    Managed managed;
  };
  auto shared =
      std::make_unique<Shared>(Shared{tensor.asMemory(), tensor.shape(), tensor.strides(), {}});
  const DTypeInfo& row = info(tensor.dtype());
  Managed& managed = shared->managed;
  managed.array = {.data = shared->memory.bytes.data(),
                   .deviceType = cpuDevice,
                   .deviceIndex = 0,
                   .rank = tensor.ndim(),
                   .code = row.dlpackCode,
                   .bits = static_cast<std::uint8_t>(row.size * 8),
                   .lanes = 1,
                   .shape = shared->shape.data(),
                   .strides = shared->strides.data(),
                   .byteOffset = 0};
  managed.context = shared.get();
  managed.deleter = [](Managed* dropped) { delete static_cast<Shared*>(dropped->context); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.majorVersion = 1;
    managed.minorVersion = 1;
    managed.flags = (shared->memory.readOnly ? readOnlyFlag : 0) | (copied ? copiedFlag : 0);
  }
  Ref capsule(PyCapsule_New(&managed, Managed::name, [](PyObject* dropped) {
    if (PyCapsule_IsValid(dropped, Managed::name) != 0) {
      auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(dropped, Managed::name));
      unused->deleter(unused);
    }
  }));
  shared.release();  // NOLINT(bugprone-unused-return-value): the capsule owns it.
  return capsule;
}

Ref refuseExport(const char* reason) { return Ref(PyErr_Format(PyExc_BufferError, "%s", reason)); }

}  // namespace

std::optional<Tensor> shareDlpack(PyObject* object, IfIrregular choice) {
  static PyObject* const method = interned("__dlpack__");
  if (PyCapsule_CheckExact(object)) {
    return fromCapsule(object, object, choice);
  }
  const Exchange* exchange = exchangeOf(object);
  if (exchange == nullptr && (PyType_Check(object) || !optionalAttribute(object, method))) {
    return std::nullopt;
  }
  const Ref plain = withoutTorchFlags(object, choice);
  if (exchange == nullptr) {
    return fromCapsule(requestCapsule(plain.get(), method).get(), object, choice);
  }
  Versioned* managed = nullptr;
  if (exchange->fromPython(plain.get(), &managed) != 0) {
    explainRefusal(object);
  }
  return consume(managed, object, choice);
}

Shape dlpackDevice(const Tensor& tensor) {
  const std::string device = tensor.device();
  if (device == "cpu") {
    return {cpuDevice, 0};
  }
  return {cudaDevice, std::stoi(device.substr(device.find(':') + 1))};
}

Ref exportDlpack(Tensor tensor, PyObject* maxVersion, PyObject* device, PyObject* copy) {
  const Shape cpu{cpuDevice, 0};
  const Shape home = dlpackDevice(tensor);
  const std::optional<bool> wantsCopy = orNone<toBool>(copy);
  const bool moves = home != cpu;
  if (orNone<toShape>(device).value_or(home) != cpu || (moves && wantsCopy == false)) {
    return refuseExport("DLPack shares tensors on the CPU only; call to_device('cpu') first");
  }
  const bool copied = moves || wantsCopy == true;
  if (copied) {
    tensor =
        unlocked(workOf(tensor), [&] { return moves ? tensor.toDevice("cpu") : tensor.copy(); });
  }
  const Shape version = orNone<toShape>(maxVersion).value_or(Shape());
  if (!version.empty() && version.front() >= 1) {
    return makeCapsule<Versioned>(tensor, copied);
  }
  if (tensor.isReadOnly()) {
    return refuseExport(
        "DLPack before version 1 cannot mark a tensor read-only; call copy() first");
  }
  return makeCapsule<Unversioned>(tensor, copied);
}

}  // namespace torchlink::python
