// A Value parameter takes any plain object. ValueWriter flattens it, and holds its tensors until
// the call is over.

%define %written(PUBLIC, WRITE, TYPES...)
%crossing("jbyteArray", "byte[]", PUBLIC, TYPES)
%typemap(javain, pre=WRITE, post="      $javainputWriter.done();") TYPES "$javainputWriter.bytes()"
%enddef

%define WRITE_ONE
"    var $javainputWriter = ValueWriter.of($javainput);"
%enddef
%define WRITE_NON_NULL
"    var $javainputWriter = ValueWriter.of(Errors.nonNull($javainput, \"$javainput\"));"
%enddef
%define WRITE_ALL
"    var $javainputWriter = ValueWriter.ofAll(Errors.nonNull($javainput, \"$javainput\"));"
%enddef

%written("Object", WRITE_ONE, const torchlink::Value&)
%written("Map<String, ?>", WRITE_NON_NULL, const torchlink::Value& keywords)
%written("Map<String, ? extends Number>", WRITE_NON_NULL, const torchlink::Value& sizes)
%written("Object", WRITE_NON_NULL, const torchlink::Value& tensors)
%typemap(in) const torchlink::Value& (tl::Value value) {
  GUARDED(value = tl::jni::toValue(jenv, $input))
  $1 = &value;
}

%crossing("jbyteArray", "byte[]", "Options", const torchlink::Options&)
%typemap(javain) const torchlink::Options&
    %{ValueWriter.of(Errors.nonNull($javainput, "$javainput").toMap()).bytes()%}
%typemap(in) const torchlink::Options& (tl::Options options) {
  GUARDED(options = tl::Options::from(tl::jni::toValue(jenv, $input)))
  $1 = &options;
}

%written("Object...", WRITE_ALL, const std::vector<torchlink::Value>&, std::vector<torchlink::Value>)
%typemap(in) std::vector<torchlink::Value> { GUARDED($1 = tl::jni::toValues(jenv, $input)) }
%typemap(in) const std::vector<torchlink::Value>& (std::vector<tl::Value> values) {
  GUARDED(values = tl::jni::toValues(jenv, $input))
  $1 = &values;
}

%crossing("jlongArray", "long[]", "List<Tensor>", const std::vector<torchlink::Tensor>&)
%typemap(jstype) const std::vector<torchlink::Tensor>& inputs "Tensor..."
%typemap(javain, post="      java.lang.ref.Reference.reachabilityFence($javainput);")
    const std::vector<torchlink::Tensor>& %{NativeObject.handlesOf($javainput, "$javainput")%}
%typemap(in) const std::vector<torchlink::Tensor>& (std::vector<tl::Tensor> tensors) {
  GUARDED(tensors = tl::jni::toTensors(jenv, $input))
  $1 = &tensors;
}

// These results come as plain objects, in which only a tensor needs closing.
%define %plain(PUBLIC, METHOD)
%typemap(jstype) torchlink::Value METHOD PUBLIC
%returning(PlainObjects.consume(new Value($jnicall)), torchlink::Value METHOD)
%enddef
%plain("Map<String, List<Long>>", ranges)
%plain("Map<String, String>", loadSafetensorsMetadata)
%plain("List<Object>", keys)
%plain("Map<String, String>", environment)
%plain("Map<String, Object>", inspect)
%plain("Object", key)
%plain("Object", value)
%plain("Map<String, Object>", sampleInputs)

%crossing("jlongArray", "long[]", "List<Value>", const std::vector<torchlink::Value>& items)
%typemap(out) const std::vector<torchlink::Value>& { GUARDED($result = tl::jni::addAll(jenv, *$1)) }
%returning(NativeObject.listOf($jnicall, Value::new), const std::vector<torchlink::Value>&)

%ignore torchlink::Value::keys() const;
%ignore torchlink::Value::dict;
%extend torchlink::Value {
  /// Returns a value for a plain object: null, a Boolean, a boxed number, a String, a Tensor, a
  /// Value, a List or an array (as a list), a Map (as a dict) or a record (as a named tuple).
  static Value of(const Value& object) { return object; }
  /// Returns the keys of a dict or the names of a named tuple, in order, each a String or a Long.
  Value keys(JNIEnv*) const { return tl::Value::list($self->keys()); }

%proxycode %{
  /** Returns a dict with the order of the map, whose keys are strings or integers. */
  public static Value dict(Map<?, ?> items) {
    return of(Errors.nonNull(items, "items"));
  }

  /**
   * Returns this value as null, a Boolean, a Long, a Double, a String, a new Tensor, a List (for a
   * tuple or a list) or an ordered Map (for a dict or a named tuple), nested as this value is.
   */
  public Object toObject() {
    return PlainObjects.of(this);
  }
%}
}
