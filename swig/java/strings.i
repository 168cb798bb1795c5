// Strings and paths cross as true UTF-8 in a byte[]. JNI's own strings use a modified UTF-8, which
// mangles emoji and NUL.

%feature("novaluewrapper") std::string;
%feature("novaluewrapper") std::string_view;

%crossing("jbyteArray", "byte[]", "String", std::string, const std::string&, std::string_view)
%typemap(javain) std::string_view %{Utf8.encode($javainput, "$javainput")%}
%typemap(in) std::string_view (std::string text) { GUARDED($1 = text = tl::jni::toText(jenv, $input)) }
%typemap(out) std::string { GUARDED($result = tl::jni::toJava(jenv, std::string_view($1))) }
%typemap(out) const std::string& { GUARDED($result = tl::jni::toJava(jenv, *$1)) }
%returning(Utf8.decode($jnicall), std::string, const std::string&)

%crossing("jobjectArray", "byte[][]", "List<String>",
          std::vector<std::string>, const std::vector<std::string>&)
%typemap(javain) const std::vector<std::string>& %{Utf8.encode($javainput, "$javainput")%}
%typemap(in) const std::vector<std::string>& (std::vector<std::string> texts) {
  GUARDED(texts = tl::jni::toTexts(jenv, $input))
  $1 = &texts;
}
%typemap(out) std::vector<std::string> { GUARDED($result = tl::jni::toJava(jenv, *&$1)) }
%returning(Utf8.decode($jnicall), std::vector<std::string>)

%crossing("jbyteArray", "byte[]", "Path", const torchlink::Path&)
%declaresIo(const torchlink::Path&)
%typemap(javain) const torchlink::Path& %{Utf8.encode($javainput, "$javainput")%}
%typemap(in) const torchlink::Path& (tl::Path path) {
  GUARDED(path = tl::jni::toPath(jenv, $input))
  $1 = &path;
}
