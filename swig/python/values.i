// Any array stands for a tensor, and plain objects for values and options.

namespace torchlink::python {
class Ref;
}

%takes_reference(torchlink::Tensor, py::toTensor)
%takes_reference(std::vector<torchlink::Tensor>, py::toTensors)
%takes_reference(std::vector<torchlink::Value>, py::toArguments)
%takes_reference(torchlink::Value, py::toValue)
%takes_reference(torchlink::Options, py::toOptions)

%gives(torchlink::Tensor)
%gives(torchlink::Value)
%gives(std::vector<torchlink::Slot>)
%gives(torchlink::python::Ref)
