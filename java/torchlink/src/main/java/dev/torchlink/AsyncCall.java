package dev.torchlink;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * The future of a native call.
 *
 * <p>Daemon threads wait for calls to end, and run their futures' stages. One that leaves to do so
 * first makes sure that another is waiting, so a stage that blocks holds up no other call. They end
 * when they have been idle for a second, and so do not pin this class loader.
 */
final class AsyncCall extends CompletableFuture<Value> {
  private static final int IDLE_MILLISECONDS = 1000;

  // Both are guarded by PENDING.
  private static final Map<Long, AsyncCall> PENDING = new HashMap<>();
  private static int waiters;

  private final long handle;
  private volatile boolean abandoned;

  private AsyncCall(long handle) {
    this.handle = handle;
  }

  /** Takes charge of the handle of a call that a module has just started. */
  static AsyncCall watch(Module module, long handle) {
    AsyncCall call = new AsyncCall(handle);
    synchronized (PENDING) {
      PENDING.put(handle, call);
      Binding.watch(handle);
      ensureWaiter();
    }
    // A close that came while the call was starting may have missed it.
    if (module.isClosed()) {
      call.completeExceptionally(new IllegalStateException("this Module is closed"));
    }
    return call;
  }

  // The call stops before the future's stages run, since one of them may need the model.

  @Override
  public boolean complete(Value value) {
    abandon();
    return super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable error) {
    Errors.nonNull(error, "error");
    abandon();
    return super.completeExceptionally(error);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    abandon();
    return super.cancel(mayInterruptIfRunning);
  }

  private void abandon() {
    abandoned = true;
    synchronized (PENDING) {
      // The handle is released only after it has left the map.
      if (PENDING.containsKey(handle)) {
        Binding.cancel(handle);
      }
    }
  }

  private void settle() {
    Value result;
    try {
      result = Binding.resultOf(handle);
    } catch (RuntimeException | OutOfMemoryError error) {
      // Whoever abandoned the call is about to give the future their own outcome.
      if (!abandoned) {
        super.completeExceptionally(error);
      }
      return;
    } finally {
      Binding.release(handle);
    }
    if (abandoned || !super.complete(result)) {
      result.close();
    }
  }

  private static void ensureWaiter() {
    if (waiters == 0 && !PENDING.isEmpty()) {
      Thread thread = new Thread(null, AsyncCall::serve, "torchlink-async", 0, false);
      thread.setContextClassLoader(AsyncCall.class.getClassLoader());
      thread.setDaemon(true);
      thread.start();
      waiters++;
    }
  }

  private static void serve() {
    while (true) {
      long handle = Binding.nextDone(IDLE_MILLISECONDS);
      AsyncCall call;
      synchronized (PENDING) {
        call = PENDING.remove(handle);
        if (call == null && waiters == 1 && !PENDING.isEmpty()) {
          continue;
        }
        waiters--;
        if (call == null) {
          return;
        }
        ensureWaiter();
      }
      call.settle();
      synchronized (PENDING) {
        waiters++;
      }
    }
  }
}
