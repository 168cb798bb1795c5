package dev.torchlink;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;

/**
 * Runs a task in the background after each garbage collection, for as long as this object is
 * reachable, and without keeping its class loader alive.
 */
final class AfterCollection implements Runnable {
  private final Cleaner cleaner = Cleaner.create();
  private final Runnable task;
  private Runnable weakSelf;

  AfterCollection(Runnable task) {
    this.task = task;
    // The first round is held strongly, which keeps the cost of weakly() out of start-up.
    cleaner.register(new Object(), this);
  }

  @Override
  public void run() {
    if (weakSelf == null) {
      weakSelf = weakly(this);
    }
    try {
      task.run();
    } finally {
      cleaner.register(new Object(), weakSelf);
    }
  }

  /**
   * Returns {@code () -> weakReference.get().run()}, made of the JDK's classes alone, since an
   * instance of one of ours would pin the loader. Once the target is gone it throws, which a
   * cleaner ignores; the cleaner's thread then has nothing left to wait for, and ends.
   */
  private static Runnable weakly(Runnable target) {
    try {
      MethodHandles.Lookup lookup = MethodHandles.publicLookup();
      MethodHandle get =
          lookup
              .findVirtual(Reference.class, "get", MethodType.methodType(Object.class))
              .bindTo(new WeakReference<>(target))
              .asType(MethodType.methodType(Runnable.class));
      MethodHandle run =
          lookup.findVirtual(Runnable.class, "run", MethodType.methodType(void.class));
      return MethodHandleProxies.asInterfaceInstance(
          Runnable.class, MethodHandles.filterReturnValue(get, run));
    } catch (ReflectiveOperationException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
