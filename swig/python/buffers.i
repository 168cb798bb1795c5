// Bytes both ways, and a tensor's memory through the buffer protocol and DLPack.

// The buffer is held until the call is over.
%typemap(in) torchlink::ByteView (std::shared_ptr<void> keeper, std::int64_t _global_work = 0) {
  torchlink::ByteView bytes;
  %converting_argument(bytes = py::borrowBytes($input, keeper))
  _global_work += std::ssize(bytes) / 4;
  $1 = bytes;
}

%gives(torchlink::Bytes)

%feature("python:bf_getbuffer") torchlink::Tensor "py::getBuffer";
%feature("python:bf_releasebuffer") torchlink::Tensor "py::releaseBuffer";

%keeps_gil(torchlink::Tensor::__dlpack__)
%keeps_gil(torchlink::Tensor::__dlpack_device__)
%rename(__dlpack__) torchlink::Tensor::__dlpack__;
%rename(__dlpack_device__) torchlink::Tensor::__dlpack_device__;

%extend torchlink::Tensor {
  /// Returns a DLPack capsule that shares this tensor's memory.
  torchlink::python::Ref __dlpack__(PyObject* stream = Py_None, PyObject* maxVersion = Py_None,
                                    PyObject* dlDevice = Py_None, PyObject* copy = Py_None) const {
    (void)stream;  // Memory on the CPU has nothing to wait for.
    return py::exportDlpack(*$self, maxVersion, dlDevice, copy);
  }

  /// Returns DLPack's device type and the device's index.
  torchlink::Shape __dlpack_device__() const { return py::dlpackDevice(*$self); }
}
