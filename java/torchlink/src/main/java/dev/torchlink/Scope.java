package dev.torchlink;

import java.util.ArrayList;
import java.util.List;

/**
 * Closes the tensors and values that its thread creates while it is the innermost open scope. It
 * never takes a {@link Module}.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   Tensor input = Tensor.of(pixels, 1, 3, 224, 224).div(255);
 *   return scope.keep(model.forward(input).softmax());
 * }
 * }</pre>
 */
public final class Scope implements AutoCloseable {
  // Null outside all scopes, so that a pooled thread does not pin this class loader.
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();
  private static final int LEAST_LIMIT = 64;

  private final Thread thread = Thread.currentThread();
  private final Scope outer = INNERMOST.get();
  private final List<NativeObject> owned = new ArrayList<>();
  private int limit = LEAST_LIMIT;
  private boolean closed;

  private Scope() {}

  /** Opens a scope on this thread, inside any that are open. */
  public static Scope open() {
    Scope scope = new Scope();
    INNERMOST.set(scope);
    return scope;
  }

  /**
   * Hands an object to the scope outside this one, or to the caller if there is none, and returns
   * it. An object that this scope does not own stays as it is.
   */
  public <T extends NativeObject> T keep(T object) {
    Errors.nonNull(object, "object");
    checkThread();
    if (closed) {
      throw new IllegalStateException("this Scope is closed");
    }
    int place = object.placeInScope;
    if (place < owned.size() && owned.get(place) == object) {
      NativeObject last = owned.get(owned.size() - 1);
      owned.set(place, last);
      last.placeInScope = place;
      owned.remove(owned.size() - 1);
      if (outer != null) {
        outer.add(object);
      }
    }
    return object;
  }

  /** Closes what this scope owns, and any scope that is still open inside it. */
  @Override
  public void close() {
    checkThread();
    while (!closed) {
      Scope innermost = INNERMOST.get();
      INNERMOST.set(innermost.outer);
      innermost.closed = true;
      for (NativeObject object : innermost.owned) {
        object.close();
      }
      innermost.owned.clear();
    }
  }

  static void adopt(NativeObject object) {
    Scope scope = INNERMOST.get();
    if (scope != null) {
      scope.add(object);
    }
  }

  private void add(NativeObject object) {
    // A loop that closes its own tensors may run for ever inside one scope.
    if (owned.size() >= limit) {
      owned.removeIf(NativeObject::isClosed);
      for (int i = 0; i < owned.size(); i++) {
        owned.get(i).placeInScope = i;
      }
      limit = Math.max(LEAST_LIMIT, 2 * owned.size());
    }
    object.placeInScope = owned.size();
    owned.add(object);
  }

  private void checkThread() {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException(
          "this Scope belongs to the thread '%s', and was used on '%s'"
              .formatted(thread.getName(), Thread.currentThread().getName()));
    }
  }
}
