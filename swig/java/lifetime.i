// Java never holds a pointer. A proxy holds a handle, in the field that SWIG calls swigCPtr, and
// each call pins the handle's object. SWIG passes the proxy too, which keeps it reachable.

%nodefaultdtor;
%ignore torchlink::Tensor::~Tensor;
%ignore torchlink::expectExit;
%typemap(javafinalize) SWIGTYPE ""
%typemap(javadestruct) SWIGTYPE ""
%typemap(javaclassmodifiers) SWIGTYPE "public final class"
%feature("novaluewrapper") torchlink::Tensor;
%feature("novaluewrapper") torchlink::Value;

%define %handle(NAME)
%typemap(in) torchlink::NAME* (tl::jni::Pin pin) {
  GUARDED($1 = &pin.hold<tl::NAME>($input, "this " #NAME))
}
%typemap(out) torchlink::NAME { GUARDED($result = tl::jni::add(tl::NAME(std::move(*&$1)))) }
%returning(new NAME($jnicall), torchlink::NAME)
%enddef

%define %closeable(NAME)
%handle(NAME)
%typemap(javabase) torchlink::NAME "NativeObject"
%typemap(javabody) torchlink::NAME %{
  $javaclassname(long handle) {
    super(handle);
  }
%}
%enddef

// A description is small, so it is left to the collector.
%define %description(NAME)
%handle(NAME)
%typemap(javabody) torchlink::NAME %{
  private final long swigCPtr;

  $javaclassname(long handle) {
    swigCPtr = handle;
    Claim.stake(this, handle);
  }
%}
%enddef

%define %utility(NAME)
%typemap(javabody) torchlink::NAME %{
  private $javaclassname() {}
%}
%enddef

%closeable(Tensor)
%closeable(Value)
%closeable(Module)
%description(Signature)
%description(Slot)
%description(Stats)
%description(Profile)
%description(Comparison)
%utility(Torchlink)
%utility(TensorFiles)

%typemap(javain) const torchlink::Tensor& %{Errors.nonNull($javainput, "$javainput").swigCPtr%}
%typemap(in) const torchlink::Tensor& (tl::jni::Pin pin) {
  GUARDED($1 = &pin.hold<tl::Tensor>($input, "the Tensor '$1_name'"))
}

%typemap(javain) const torchlink::Module& %{Errors.nonNull($javainput, "$javainput").swigCPtr%}
%typemap(in) const torchlink::Module& (tl::jni::Pin pin) {
  GUARDED($1 = &pin.hold<tl::Module>($input, "the Module '$1_name'"))
}

%crossing("jlongArray", "long[]", "List<Slot>", std::vector<torchlink::Slot>)
%typemap(out) std::vector<torchlink::Slot> { GUARDED($result = tl::jni::addAll(jenv, *&$1)) }
%returning(NativeObject.listOf($jnicall, Slot::new), std::vector<torchlink::Slot>)

// A model's weights are out of sight. This many bytes make a few forgotten loads prompt a collection.
%typemap(out) torchlink::Module load {
  GUARDED($result = tl::jni::add(std::move(*&$1), 32 << 20))
}

// Loggers and debuggers print closed objects too.
%javamethodmodifiers toString "@Override\n  public";
%typemap(javaout) std::string toString {
    return Errors.describe(this, () -> $jnicall);
  }

%inline %{
static void release(JNIEnv* env, std::int64_t handle) {
  tl::jni::release(env, handle);
  tl::jni::deleteDroppedReferences(env);
}
static void deleteDroppedReferences(JNIEnv* env) { tl::jni::deleteDroppedReferences(env); }
static bool beginCollection() { return tl::jni::beginCollection(); }
static void renewBudget() { tl::jni::renewBudget(); }
%}

%extend torchlink::Torchlink {
  /// Returns how many tensors, values and modules are open.
  static std::int64_t liveHandles() { return tl::jni::liveHandles(); }
  /// Returns about how many bytes of native memory are kept alive from Java. Shared memory counts
  /// once unless it is under 64 KiB, and each loaded model counts as 32 MiB.
  static std::int64_t liveBytes() { return tl::jni::liveBytes(); }
}
