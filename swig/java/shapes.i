// Shapes are long[], and varargs where they come last.

%feature("novaluewrapper") torchlink::Shape;

%crossing("jlongArray", "long[]", "long...", const torchlink::Shape&)
%crossing("jlongArray", "long[]", "long[]", const torchlink::Sizes&, torchlink::Shape)
%crossing("jlongArray", "long[]", "Optional<long[]>", std::optional<torchlink::Shape>)

%typemap(javain) const torchlink::Shape&, const torchlink::Sizes&
    %{Errors.nonNull($javainput, "$javainput")%}
%typemap(in) const torchlink::Shape& (tl::Shape sizes), const torchlink::Sizes& (tl::Sizes sizes) {
  GUARDED(sizes = tl::jni::toLongs(jenv, $input))
  $1 = &sizes;
}

%typemap(out) torchlink::Shape { GUARDED($result = tl::jni::toJava(jenv, $1)) }
%returning($jnicall, torchlink::Shape)

%typemap(out) std::optional<torchlink::Shape> {
  const std::optional<tl::Shape>& shape = *&$1;
  GUARDED($result = shape ? tl::jni::toJava(jenv, *shape) : nullptr)
}
%returning(Optional.ofNullable($jnicall), std::optional<torchlink::Shape>)

// With no dtype after it, the shape of these comes last.
%define %varargsShape(NAME)
%ignore torchlink::Tensor::NAME(const Sizes&);
%extend torchlink::Tensor {
%proxycode %{
  /** Returns a new float32 tensor of NAME. */
  public static Tensor NAME(long... shape) {
    return NAME(shape, DType.FLOAT32);
  }
%}
}
%enddef
%varargsShape(zeros)
%varargsShape(ones)
