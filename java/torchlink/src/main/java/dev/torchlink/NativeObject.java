package dev.torchlink;

import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;

/**
 * An object that holds native memory: a {@link Tensor}, a {@link Value} or a {@link Module}.
 *
 * <p>Each one is closed on its own, and closing it never affects another, even one that shares its
 * memory. One that is never closed is freed after it has been garbage-collected.
 */
public abstract sealed class NativeObject implements AutoCloseable permits Tensor, Value, Module {
  /** A handle, not a pointer. The generated classes need it under this name. */
  final long swigCPtr;

  private final Claim claim;

  /** Its place in the list of the scope that owns it, if one does. */
  int placeInScope;

  NativeObject(long handle) {
    swigCPtr = handle;
    claim = Claim.stake(this, handle);
    if (!(this instanceof Module)) {
      Scope.adopt(this);
    }
  }

  /**
   * Lets go of the native memory. Blocking calls that are running finish, a module's async calls
   * fail, and later ones throw {@link IllegalStateException}. Any thread may close an object, any
   * number of times.
   */
  @Override
  public final void close() {
    if (claim.withdraw()) {
      beforeRelease();
      Binding.release(swigCPtr);
    }
  }

  /** What closing does and being collected does not. The handle is still valid. */
  void beforeRelease() {}

  /** Returns whether this object has been closed. */
  public final boolean isClosed() {
    return claim.isWithdrawn();
  }

  static long[] handlesOf(Tensor[] tensors, String name) {
    long[] handles = new long[Errors.nonNull(tensors, name).length];
    for (int i = 0; i < handles.length; i++) {
      if (tensors[i] == null) {
        throw new NullPointerException("'" + name + "[" + i + "]' is null");
      }
      handles[i] = tensors[i].swigCPtr;
    }
    return handles;
  }

  static long[] handlesOf(List<Tensor> tensors, String name) {
    return handlesOf(Errors.nonNull(tensors, name).toArray(new Tensor[0]), name);
  }

  static <T> List<T> listOf(long[] handles, LongFunction<T> proxy) {
    return Arrays.stream(handles).mapToObj(proxy).toList();
  }
}
