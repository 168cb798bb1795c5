#include "python/package.h"

#include "python/scalars.h"

namespace torchlink::python {
namespace {

Package found;

Ref attribute(const Ref& object, const char* name) {
  return Ref(PyObject_GetAttrString(object.get(), name));
}

// Adds an enum of names to the module, and returns a tuple of its members.
PyObject* addEnum(const Ref& module, const Ref& values, const char* name,
                  const std::vector<std::string>& members) {
  const Ref type(PyObject_CallMethod(values.get(), "enum_of", "sO", name, toPython(members).get()));
  checked(PyModule_AddObjectRef(module.get(), name, type.get()));
  return Ref(PySequence_Tuple(type.get())).release();
}

PyObject* callGetter(PyObject* self, void* method) {
  return static_cast<PyMethodDef*>(method)->ml_meth(self, nullptr);
}

// Turns each generated method _get_x into the property x, with the header's documentation.
void addProperties(PyTypeObject* type) {
  constexpr std::string_view prefix = "_get_";
  for (PyMethodDef* method = type->tp_methods; method->ml_name != nullptr; ++method) {
    if (std::string_view(method->ml_name).starts_with(prefix)) {
      // The descriptor points to its definition for as long as the type lives.
      auto* definition = new PyGetSetDef{method->ml_name + prefix.size(), callGetter, nullptr,
                                         method->ml_doc, method};
      const Ref property(PyDescr_NewGetSet(type, definition));
      checked(PyDict_SetItemString(type->tp_dict, definition->name, property.get()));
      checked(PyDict_DelItemString(type->tp_dict, method->ml_name));
    }
  }
}

void completeType(const Ref& module, const Ref& methods, const char* name) {
  auto* type = reinterpret_cast<PyTypeObject*>(attribute(module, name).get());
  addProperties(type);
  // These would let Python code swap or free the C++ object.
  checked(PyDict_DelItemString(type->tp_dict, "this"));
  checked(PyDict_DelItemString(type->tp_dict, "thisown"));
  const Ref written(PyObject_CallMethod(methods.get(), "methods_of", "s", name));
  checked(PyDict_Update(type->tp_dict, written.get()));
  PyType_Modified(type);
}

// The base of our types, which no other module shares, offers ways to change who owns an object.
void sealBase(const Ref& module) {
  PyTypeObject* base = reinterpret_cast<PyTypeObject*>(attribute(module, "Tensor").get())->tp_base;
  for (const char* name : {"acquire", "append", "disown", "next", "own"}) {
    checked(PyDict_DelItemString(base->tp_dict, name));
  }
  for (const auto& [name, text] : {std::pair("__name__", "_Native"),
                                   {"__qualname__", "_Native"},
                                   {"__module__", "torchlink"},
                                   {"__doc__", "An object of Torchlink's."}}) {
    checked(PyObject_SetAttrString(reinterpret_cast<PyObject*>(base), name,
                                   toPython(std::string(text)).get()));
  }
}

}  // namespace

const Package& package() { return found; }

void completeModule(PyObject* borrowed) {
  const Ref module = Ref::to(borrowed);
  const Ref values(PyImport_ImportModule("torchlink._values"));
  found.error = attribute(values, "Error").release();
  found.queueFull = attribute(values, "QueueFull").release();
  found.plain = attribute(values, "plain").release();
  found.nameOf = attribute(values, "name_of").release();
  found.tupleType = attribute(values, "tuple_type").release();

  std::vector<std::string> names;
  for (const DTypeInfo& row : dtypes()) {
    names.emplace_back(row.name);
  }
  found.dtypes = addEnum(module, values, "DType", names);
  names.clear();
  for (int format = 0; format <= static_cast<int>(MemoryFormat::Strided); ++format) {
    names.emplace_back(nameOf(static_cast<MemoryFormat>(format)));
  }
  found.formats = addEnum(module, values, "MemoryFormat", names);

  sealBase(module);
  const Ref methods(PyImport_ImportModule("torchlink._methods"));
  for (const char* name : {"Tensor", "Module", "Signature", "Slot", "Stats", "Profile",
                           "Comparison", "Mailbox", "TensorFiles", "Torchlink"}) {
    completeType(module, methods, name);
  }
}

}  // namespace torchlink::python
