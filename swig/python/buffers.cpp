#include "python/arrays.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "python/scalars.h"

namespace torchlink::python {
namespace {

// Returns a Py_buffer, or null with Python's exception set.
std::shared_ptr<void> requestBuffer(PyObject* object, int flags) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object, view.get(), flags) != 0) {
    return nullptr;
  }
  return ownedByPython(view.release(), [](void* held) {
    PyBuffer_Release(static_cast<Py_buffer*>(held));
    delete static_cast<Py_buffer*>(held);
  });
}

// Returns NumPy's letter for the kind of a struct code, or '?' if no tensor has that kind.
char kindOf(std::string_view code) {
  if (code == "Zf" || code == "Zd") {
    return 'c';
  }
  constexpr std::string_view codes = "?bhilqncBefd";
  constexpr std::string_view kinds = "biiiiiiuufff";
  const std::size_t at = code.size() == 1 ? codes.find(code.front()) : std::string_view::npos;
  return at == std::string_view::npos ? '?' : kinds[at];
}

Foreign describeBuffer(PyObject* object, std::shared_ptr<void> owner) {
  const Py_buffer& view = *static_cast<Py_buffer*>(owner.get());
  const std::string_view format = view.format != nullptr ? view.format : "B";
  const char kind = kindOf(format.substr(format.find_first_of("@=<>!") == 0 ? 1 : 0));
  const auto row = std::ranges::find_if(dtypes(), [&](const DTypeInfo& candidate) {
    return candidate.numpyKind == kind && candidate.size == view.itemsize;
  });
  if (row == dtypes().end()) {
    throw unsupportedDType(object, "buffer format '" + std::string(format) + "'");
  }
  // A NumPy scalar of a dtype that has no format, such as a date, offers its raw bytes.
  static PyObject* const dtype = interned("dtype");
  if (view.ndim != 0 && PySequence_Check(object) == 0 && row->dtype == DType::Uint8 &&
      optionalAttribute(object, dtype)) {
    throw unsupportedDType(object, "");
  }
  const bool swapped =
      format.find_first_of(std::endian::native == std::endian::little ? ">!" : "<") == 0;
  return {
      .first = static_cast<std::byte*>(view.buf),
      .dtype = row->dtype,
      .shape = Shape(view.shape, view.shape + view.ndim),
      .steps = view.strides != nullptr ? Shape(view.strides, view.strides + view.ndim) : Shape(),
      .swapped = swapped && row->size > 1,
      .readOnly = view.readonly != 0,
      .owner = std::move(owner)};
}

// NumPy has no buffer format for a dtype that another package adds to it, such as bfloat16.
Tensor shareThroughIntegers(PyObject* array, IfIrregular choice) {
  const Ref dtype(PyObject_GetAttrString(array, "dtype"));
  const Ref name(PyObject_Str(dtype.get()));
  const auto row = std::ranges::find(dtypes(), toText(name.get()), &DTypeInfo::name);
  if (row == dtypes().end() || row->numpyKind != 0) {
    throw unsupportedDType(array, "");
  }
  const Ref integers(PyObject_CallMethod(array, "view", "s", row->size == 1 ? "i1" : "i2"));
  std::shared_ptr<void> owner = requestBuffer(integers.get(), PyBUF_RECORDS_RO);
  if (!owner) {
    throw PythonError();
  }
  Foreign described = describeBuffer(integers.get(), std::move(owner));
  described.dtype = row->dtype;
  return adopt(std::move(described), choice);
}

// What a buffer that we gave out points to. It outlives the tensor if need be.
struct Export {
  SharedMemory memory;
  std::vector<Py_ssize_t> sizesAndSteps;
};

[[noreturn]] void refuseBuffer(const std::string& reason) {
  PyErr_SetString(PyExc_BufferError, reason.c_str());
  throw PythonError();
}

void requireOrder(const Py_buffer& view, int flags) {
  const auto asks = [flags](int request) { return (flags & request) == request; };
  const auto lacks = [&view](char order) { return PyBuffer_IsContiguous(&view, order) == 0; };
  if (((!asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS)) && lacks('C')) ||
      (asks(PyBUF_F_CONTIGUOUS) && lacks('F')) || (asks(PyBUF_ANY_CONTIGUOUS) && lacks('A'))) {
    refuseBuffer("expected a contiguous tensor, got a strided one; call contiguous() first");
  }
}

}  // namespace

std::optional<Tensor> shareArray(PyObject* object, IfIrregular choice) {
  static PyObject* const arrayInterface = interned("__array_interface__");
  static PyObject* const arrayMethod = interned("__array__");
  if (const Tensor* tensor = tensorIn(object)) {
    return *tensor;
  }
  if (PyObject_CheckBuffer(object) != 0) {
    if (std::shared_ptr<void> owner = requestBuffer(object, PyBUF_RECORDS_RO)) {
      return adopt(describeBuffer(object, std::move(owner)), choice);
    }
    if (PyMemoryView_Check(object)) {
      throw PythonError();
    }
    PyErr_Clear();
    if (optionalAttribute(object, arrayInterface)) {
      return shareThroughIntegers(object, choice);
    }
  }
  if (std::optional<Tensor> tensor = shareDlpack(object, choice)) {
    return tensor;
  }
  if (const Ref method = PyType_Check(object) ? Ref() : optionalAttribute(object, arrayMethod)) {
    const Ref array(PyObject_CallNoArgs(method.get()));
    if (optionalAttribute(array.get(), arrayInterface) && PyObject_CheckBuffer(array.get()) != 0) {
      return shareArray(array.get(), choice);
    }
  }
  return std::nullopt;
}

int getBuffer(PyObject* self, Py_buffer* view, int flags) {
  *view = {};
  return slot([&] {
    const Tensor& tensor = *tensorIn(self);
    const DTypeInfo& row = info(tensor.dtype());
    if (row.bufferFormat == nullptr) {
      refuseBuffer("buffers and NumPy have no " + std::string(row.name) +
                   "; convert with to(torchlink.float32), or share through DLPack");
    }
    auto shared = std::make_unique<Export>(Export{tensor.asMemory(), {}});
    if (shared->memory.readOnly && (flags & PyBUF_WRITABLE) != 0) {
      refuseBuffer("expected a writable tensor, got a read-only one; call copy() first");
    }
    const Shape shape = tensor.shape();
    std::vector<Py_ssize_t>& numbers = shared->sizesAndSteps;
    numbers.reserve(2 * shape.size());
    numbers.assign(shape.begin(), shape.end());
    for (const std::int64_t stride : tensor.strides()) {
      numbers.push_back(stride * row.size);
    }
    // Consumers take a null address for no memory at all, which an empty tensor may have.
    view->buf = shared->memory.bytes.empty() ? static_cast<void*>(shared.get())
                                             : shared->memory.bytes.data();
    view->len = tensor.numel() * row.size;
    view->itemsize = row.size;
    view->readonly = static_cast<int>(shared->memory.readOnly);
    view->ndim = static_cast<int>(shape.size());
    view->shape = numbers.data();
    view->strides = numbers.data() + shape.size();
    requireOrder(*view, flags);
    if ((flags & PyBUF_FORMAT) != 0) {
      view->format = const_cast<char*>(row.bufferFormat);
    }
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES) {
      view->strides = nullptr;
    }
    if ((flags & PyBUF_ND) == 0) {
      view->shape = nullptr;
      view->ndim = 1;
    }
    view->internal = shared.release();
    view->obj = Py_NewRef(self);
    return 0;
  });
}

void releaseBuffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<Export*>(view->internal);
}

ByteView borrowBytes(PyObject* object, std::shared_ptr<void>& keeper) {
  if (PyObject_CheckBuffer(object) == 0) {
    throw wrongType("a bytes-like object", object);
  }
  keeper = requestBuffer(object, PyBUF_SIMPLE);
  if (!keeper) {
    throw PythonError();
  }
  const Py_buffer& view = *static_cast<Py_buffer*>(keeper.get());
  return {static_cast<const std::byte*>(view.buf), static_cast<std::size_t>(view.len)};
}

}  // namespace torchlink::python
