// Numbers, shapes, dtypes and memory formats.

namespace std {
template <class T>
class optional {};
template <class T>
class vector {};
}
%feature("novaluewrapper") std::optional;
%feature("novaluewrapper") std::vector;

%takes(bool, py::toBool)
%takes(int, py::toInt)
%takes(std::int64_t, py::toLong)
%takes(double, py::toDouble)
%takes(std::optional<int>, py::orNone<py::toInt>)
%gives(std::int64_t)

%takes_reference(torchlink::Shape, py::toShape)
%takes_reference(torchlink::Sizes, py::toShape)
%gives(torchlink::Shape)
%gives(std::optional<torchlink::Shape>)

// A Shape is a method's only parameter, and may be spread out as in reshape(2, 3).
%typemap(arginit) const torchlink::Shape& (py::Ref gathered) {
  %converting_argument(args = py::gatherSizes(args, gathered))
}

%takes(torchlink::DType, py::toDType)
%takes(std::optional<torchlink::DType>, py::orNone<py::toDType>)
%takes(torchlink::MemoryFormat, py::toMemoryFormat)
%gives(torchlink::DType)
%gives(std::optional<torchlink::DType>)
%gives(torchlink::MemoryFormat)
%gives(torchlink::Precision)
