// Who owns the C++ objects, and when the GIL is held.

// A Python object owns its C++ handle from birth, so none can be made empty or subclassed.
%feature("python:tp_flags") "Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION";

%{
namespace torchlink::python {

template <class Handle>
static Ref newObject(Handle handle, swig_type_info* type) {
  auto owned = std::make_unique<Handle>(std::move(handle));
  Ref object(SWIG_InternalNewPointerObj(owned.get(), type, SWIG_POINTER_OWN));
  if (object.get() == Py_None) {
    throw PythonError();  // SWIG's answer when Python has no memory.
  }
  owned.release();
  return object;
}

Ref toPython(Tensor tensor) { return newObject(std::move(tensor), SWIGTYPE_p_torchlink__Tensor); }

Ref toPython(Slot slot) { return newObject(std::move(slot), SWIGTYPE_p_torchlink__Slot); }

const Tensor* tensorIn(PyObject* object) {
  static PyTypeObject* const type =
      static_cast<SwigPyClientData*>(SWIGTYPE_p_torchlink__Tensor->clientdata)->pytype;
  return Py_IS_TYPE(object, type)
             ? static_cast<const Tensor*>(reinterpret_cast<SwigPyObject*>(object)->ptr)
             : nullptr;
}

const Module& moduleIn(PyObject* object) {
  return *static_cast<const Module*>(reinterpret_cast<SwigPyObject*>(object)->ptr);
}

}  // namespace torchlink::python

// The typemaps of arguments that bring work add it to a local of this name, which hides this one.
static constexpr std::int64_t _global_work = 0;
%}

// Python has checked the type of self.
%typemap(in) const torchlink::Tensor* self (std::int64_t _global_work = 0) {
  $1 = const_cast<torchlink::Tensor*>(py::tensorIn($input));
  _global_work += py::workOf(*$1);
}

// A call releases the GIL if its arguments are large, unless it is listed below.
%exception { %run(_global_work) }

%define %keeps_gil(name)
%exception name { %run(0) }
%enddef

%define %releases_gil(name)
%exception name { %run(py::largeWork) }
%enddef

%keeps_gil(torchlink::Tensor::numel)
%keeps_gil(torchlink::Tensor::permute)
%keeps_gil(torchlink::Tensor::transpose)
%keeps_gil(torchlink::Tensor::squeeze)
%keeps_gil(torchlink::Tensor::unsqueeze)
%keeps_gil(torchlink::Tensor::expand)
%keeps_gil(torchlink::Tensor::select)
%keeps_gil(torchlink::Tensor::slice)
%releases_gil(torchlink::Tensor::resize)
%releases_gil(torchlink::Module::method)
%releases_gil(torchlink::Module::profile)
%releases_gil(torchlink::Module::compare)
%releases_gil(torchlink::Module::sampleInputs)
%releases_gil(torchlink::Torchlink::devices)
%releases_gil(torchlink::Torchlink::environment)
%releases_gil(torchlink::python::Mailbox::wait)

%rename(_before_exit) torchlink::python::beforeExit;
namespace torchlink::python {
void beforeExit();
}
