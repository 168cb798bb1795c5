// The API of every language. Each of them ignores or renames in its own files, before this one.

// What serves C++ programs and the bindings' helpers alone.
%ignore torchlink::DTypeInfo;
%ignore torchlink::dtypes;
%ignore torchlink::info;
%ignore torchlink::dtypeNamed;
%ignore torchlink::nameOf;
%ignore torchlink::memoryFormatNamed;
%ignore torchlink::maxNesting;
%ignore torchlink::Tensor::Tensor;
%ignore torchlink::Value::Value;
%ignore *::operator=;
%ignore *::serialize;
%ignore *::serializedSize;
%ignore torchlink::Module::callInterruptibly;
%ignore torchlink::Module::callAsync;
%ignore torchlink::Module::cancelPending;
%nodefaultctor;

%include "torchlink/dtype.h"
%include "torchlink/precision.h"
%include "torchlink/tensor.h"
%include "torchlink/value.h"
%include "torchlink/signature.h"
%include "torchlink/stats.h"
%include "torchlink/profile.h"
%include "torchlink/comparison.h"
%include "torchlink/module.h"
%include "torchlink/files.h"
%include "torchlink/runtime.h"
