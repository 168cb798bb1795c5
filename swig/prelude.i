// What every language needs before its typemaps: the facade's headers, and the names of the plain
// types in which data crosses it.

%{
#include "torchlink/torchlink.h"
%}

%include "torchlink/api.h"

// These stand for torchlink/memory.h and options.h. They stay opaque, so that only a typemap can
// convert them and Shape is told from Sizes.
namespace torchlink {
class Shape;
class Sizes;
class Path;
class Bytes;
class ByteView;
class Reader;
class Source;
class Destination;
class SharedMemory;
class Options;
struct Index;
class Value;
}  // namespace torchlink
