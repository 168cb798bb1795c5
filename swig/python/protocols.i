// Python's protocols: properties, repr, calls, operators, indexing and numbers.

%property(Tensor::isDefined)
%property(Tensor::shape)
%property(Tensor::strides)
%property(Tensor::ndim)
%property(Tensor::dtype)
%property(Tensor::device)
%property(Tensor::memoryFormat)
%property(Tensor::isReadOnly)
%property(Signature::inputs)
%property(Signature::output)
%property(Signature::ranges)
%property(Slot::name)
%property(Slot::key)
%property(Slot::type)
%property(Slot::dtype)
%property(Slot::shape)
%property(Slot::sizeNames)
%property(Slot::value)
%property(Slot::items)
%property(Stats::calls)
%property(Stats::errors)
%property(Stats::rejected)
%property(Stats::queueDepth)
%property(Stats::meanBatch)
%property(Stats::largestBatch)
%property(Comparison::outputs)
%property(Profile::operators)
%property(Profile::totalSeconds)

%rename(__repr__) *::toString;
%feature("python:slot", "tp_repr", functype="reprfunc") toString;

%feature("python:tp_call") torchlink::Module "py::callModule";

%define %tensor_slot(slot, function)
%feature("python:" #slot) torchlink::Tensor #function;
%enddef

%define %arithmetic(name, direct, reflected)
%header {
static PyObject* binary_##name(PyObject* left, PyObject* right) {
  return py::applyBinary(left, right, &torchlink::Tensor::direct, &torchlink::Tensor::reflected);
}
static PyObject* inplace_##name(PyObject* left, PyObject* right) {
  return py::applyInPlace(left, right, &torchlink::Tensor::direct);
}
}
%tensor_slot(nb_##name, binary_##name)
%tensor_slot(nb_inplace_##name, inplace_##name)
%enddef

%define %unary(name, method)
%header {
static PyObject* unary_##name(PyObject* self) {
  return py::applyUnary(self, &torchlink::Tensor::method);
}
}
%tensor_slot(nb_##name, unary_##name)
%enddef

%arithmetic(add, add, add)
%arithmetic(subtract, sub, rsub)
%arithmetic(multiply, mul, mul)
%arithmetic(divide, div, rdiv)
%unary(negative, neg)
%unary(positive, copy)
%unary(absolute, abs)
%tensor_slot(nb_power, py::power)
%tensor_slot(nb_inplace_power, py::powerInPlace)
%tensor_slot(nb_matrix_multiply, py::multiplyMatrices)
%tensor_slot(tp_richcompare, py::compare)

%tensor_slot(sq_length, py::length)
%tensor_slot(sq_item, py::getRow)
%tensor_slot(tp_iter, py::iterate)
%tensor_slot(mp_subscript, py::getItem)
%tensor_slot(mp_ass_subscript, py::setItem)

%tensor_slot(nb_bool, py::asBool)
%tensor_slot(nb_int, py::asInt)
%tensor_slot(nb_float, py::asFloat)
%tensor_slot(nb_index, py::asIndex)

%keeps_gil(torchlink::Tensor::tolist)
%keeps_gil(torchlink::Tensor::item)

%extend torchlink::Tensor {
  /// Returns the elements as nested lists of Python numbers, or as one number for rank 0.
  torchlink::python::Ref tolist() const { return py::toList(*$self); }

  /// Returns the only element as a Python number.
  torchlink::python::Ref item() const { return py::toItem(*$self); }
}
