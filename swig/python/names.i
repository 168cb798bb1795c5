// What Python sees of the facade, and under which names.

// Functions and their parameters are snake_case.
%rename("%(undercase)s", %$not %$isclass) "";

// A method such as sum hides no built-in function.
#pragma SWIG nowarn=321

// Plain objects stand for values, and enums of names (package.cpp) for these.
%ignore torchlink::Value;
%ignore torchlink::ValueKind;
%ignore torchlink::DType;
%ignore torchlink::MemoryFormat;
%ignore torchlink::Precision;

// torchlink.tensor, asarray and the array protocols do the work of these.
%ignore torchlink::Tensor::of;
%ignore torchlink::Tensor::from;
%ignore torchlink::Tensor::wrap;
%ignore torchlink::Tensor::wrapStrided;
%ignore torchlink::Tensor::copyTo;
%ignore torchlink::Tensor::countAs;
%ignore torchlink::Tensor::asMemory;
%ignore torchlink::Tensor::asDenseMemory;
%ignore torchlink::Tensor::index;
%ignore torchlink::Tensor::indexPut;

// A model is called as a function is.
%ignore torchlink::Module::forward;
%ignore torchlink::Module::call;
%ignore torchlink::Module::callNamed;
%ignore torchlink::Module::callMixed;
%ignore torchlink::expectExit;

// The public forms of these are in _modules.py, which takes free arguments and keeps the source.
%rename(_load_path) torchlink::Module::load(const Path&, const Options& = Options());
%rename(_load_bytes) torchlink::Module::load(ByteView, const Options& = Options());
%ignore torchlink::Module::load(const Reader&, const Options& = Options());
%rename(_method) torchlink::Module::method;
%rename(_profile) torchlink::Module::profile;
%rename(_compare) torchlink::Module::compare;
%rename(_inspect) torchlink::Module::inspect;

// SWIG lets a function without parameters ignore any keyword, as in round(decimals=2), unless it is
// told that the function takes none.
%define %takes_nothing(name)
%feature("kwargs", "0") name;
%enddef

%takes_nothing(undefined)
%takes_nothing(numel)
%takes_nothing(toByteArray)
%takes_nothing(toString)
%takes_nothing(copy)
%takes_nothing(neg)
%takes_nothing(abs)
%takes_nothing(sqrt)
%takes_nothing(exp)
%takes_nothing(log)
%takes_nothing(sigmoid)
%takes_nothing(round)
%takes_nothing(tolist)
%takes_nothing(item)
%takes_nothing(__dlpack_device__)
%takes_nothing(signature)
%takes_nothing(precision)
%takes_nothing(stats)
%takes_nothing(create)
%takes_nothing(wait)
%takes_nothing(methodNames)
%takes_nothing(extraFileNames)
%takes_nothing(version)
%takes_nothing(torchVersion)
%takes_nothing(devices)
%takes_nothing(environment)

// Descriptions are properties: completeModule makes one of each method that has this prefix.
%define %property(name)
%rename("_get_%(undercase)s") torchlink::name;
%takes_nothing(torchlink::name)
%keeps_gil(torchlink::name)
%enddef
