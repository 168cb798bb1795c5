// Bytes that are not elements: the byte format, and the content of files.

%crossing("jbyteArray", "byte[]", "byte[]", torchlink::Bytes, torchlink::ByteView)
%feature("novaluewrapper") torchlink::Bytes;
%feature("novaluewrapper") torchlink::ByteView;

%typemap(out) torchlink::Bytes { GUARDED($result = tl::jni::toJava(jenv, tl::ByteView($1))) }
%returning($jnicall, torchlink::Bytes, jbyteArray)

// A copy, since a load takes too long to make the collector wait.
%typemap(javain) torchlink::ByteView, jbyteArray %{Errors.nonNull($javainput, "$javainput")%}
%typemap(in) torchlink::ByteView (std::string copy) {
  GUARDED(copy = tl::jni::toText(jenv, $input))
  $1 = std::as_bytes(std::span(copy));
}

%crossing("jobject", "java.io.InputStream", "InputStream", const torchlink::Reader&)
%declaresIo(const torchlink::Reader&)
%typemap(javain) const torchlink::Reader& %{Errors.nonNull($javainput, "$javainput")%}
%typemap(in) const torchlink::Reader& (tl::Reader reader) {
  GUARDED(reader = tl::jni::toReader(jenv, $input))
  $1 = &reader;
}

// The facade's own pair of methods would cost a second copy each way.
%define %serializable(NAME)
%ignore torchlink::NAME::toByteArray() const;
%ignore torchlink::NAME::fromByteArray(ByteView);
%typemap(javainterfaces) torchlink::NAME "java.io.Serializable"
%typemap(javaclassmodifiers) torchlink::NAME %{@SuppressWarnings("serial") // It is written as a SerialForm.
public final class%}
%typemap(javacode) torchlink::NAME %{
  private Object writeReplace() {
    return new SerialForm.Of##NAME(toByteArray());
  }
%}
%enddef
%serializable(Tensor)
%serializable(Value)

%extend torchlink::Tensor {
  /// Returns this tensor in the byte format, which fromByteArray reads in any language.
  jbyteArray toByteArray(JNIEnv* env) const { return tl::jni::serialize(env, *$self); }
  /// Reads what toByteArray wrote.
  static Tensor fromByteArray(JNIEnv* env, jbyteArray bytes) {
    return tl::jni::deserialize<tl::Tensor>(env, bytes);
  }
}

%extend torchlink::Value {
  /// Returns this value in the byte format, which fromByteArray reads in any language.
  jbyteArray toByteArray(JNIEnv* env) const { return tl::jni::serialize(env, *$self); }
  /// Reads what toByteArray wrote.
  static Value fromByteArray(JNIEnv* env, jbyteArray bytes) {
    return tl::jni::deserialize<tl::Value>(env, bytes);
  }
}
