// Every C++ exception becomes a Python one, whether a call throws it or a conversion does.

%define %run(work)
  try {
    const py::Unlocked released(work);
    $action
  } catch (const std::exception& error) {
    py::setError(error);
    SWIG_fail;
  }
%enddef

%define %converting_argument(statement...)
  try {
    statement;
  } catch (const std::exception& error) {
    py::setArgumentError(error, "$symname", "$1_name");
    SWIG_fail;
  }
%enddef

// Converts a parameter of a type that is passed by value.
%define %takes(Type, convert...)
%typemap(in) Type {
  %converting_argument($1 = convert($input))
}
%enddef

// Converts a parameter that is passed by reference, and counts the work that it brings.
%define %takes_reference(Type, convert)
%typemap(in) const Type& (Type converted, std::int64_t _global_work = 0) {
  %converting_argument(converted = convert($input))
  _global_work += py::workOf(converted);
  $1 = &converted;
}
%enddef

// Converts a result by the overload of toPython for its type.
%define %gives(Type...)
%feature("novaluewrapper") Type;
%typemap(out) Type {
  $result = py::slot([&] { return py::toPython(static_cast<$1_ltype&&>($1)); });
}
%enddef
