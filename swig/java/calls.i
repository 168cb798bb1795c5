// The ways to call a model that Java spells differently. Varargs must come last, so arguments
// that are followed by keywords are a list.

%typemap(jstype) const std::vector<torchlink::Value>& positional "List<?>"
%ignore torchlink::Module::callMixed(const std::vector<Value>&, const Value&) const;
%ignore torchlink::Module::profile(const std::vector<Value>&, const Value&) const;
%ignore torchlink::Module::compare(const Module&, const std::vector<Value>&, const Value&) const;
%javamethodmodifiers torchlink::Module::startCall "private";

%extend torchlink::Module {
  /// Runs the model on some arguments given by position and the others by name.
  Value callMixed(JNIEnv*, const std::vector<Value>& positional, const Value& keywords) const {
    return $self->callMixed(positional, keywords);
  }
  /// Runs the model once on arguments given by name, outside any batch, and times each operator.
  Profile profileNamed(const Value& keywords) const { return $self->profile({}, keywords); }
  /// Runs this model and a reference on copies of arguments given by name, and measures how far
  /// apart their outputs are.
  Comparison compareNamed(const Module& reference, const Value& keywords) const {
    return $self->compare(reference, {}, keywords);
  }

  std::int64_t startCall(const std::vector<Value>& positional, const Value& keywords) const {
    return tl::jni::add($self->callAsync(positional, keywords));
  }

%proxycode %{
  /**
   * Starts a call on arguments given by position, and returns at once. The call keeps its inputs
   * and the model alive. A wrong input and a full queue are thrown here; all other errors fail the
   * future, as closing this module does.
   *
   * <p>Cancelling the future, or completing it as {@code orTimeout} does, stops the call. The result
   * is in no {@link Scope}, and is yours to close.
   */
  public java.util.concurrent.CompletableFuture<Value> callAsync(Object... arguments) {
    List<?> positional = java.util.Arrays.asList(Errors.nonNull(arguments, "arguments"));
    return AsyncCall.watch(this, startCall(positional, Map.of()));
  }

  /** Starts a call on arguments given by name, as {@link #callAsync} does. */
  public java.util.concurrent.CompletableFuture<Value> callNamedAsync(Map<String, ?> keywords) {
    return AsyncCall.watch(this, startCall(List.of(), keywords));
  }

  @Override
  void beforeRelease() {
    Binding.cancelPending(swigCPtr);
  }
%}
}

// A call has no proxy, only a handle that its AsyncCall releases.
%inline %{
static void watch(std::int64_t call) { tl::jni::watch(call); }
static std::int64_t nextDone(int milliseconds) {
  return tl::jni::nextDone(std::chrono::milliseconds(milliseconds));
}
static torchlink::Value resultOf(std::int64_t call) {
  return tl::jni::copyOf<tl::Call>(call, "the call").get();
}
static void cancel(std::int64_t call) { tl::jni::copyOf<tl::Call>(call, "the call").cancel(); }
static void cancelPending(std::int64_t model) {
  tl::jni::copyOf<tl::Module>(model, "this Module").cancelPending();
}
%}
