package dev.torchlink;

import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;

/**
 * Ties a native handle to the Java object that owns it, until that is closed or collected.
 *
 * <p>Registering each object with a Cleaner would queue all threads on its one lock, and its thread
 * would pin this class loader. Instead a claim sits at its handle's index, which no other open
 * handle has, and the claims are swept after each collection.
 */
final class Claim extends PhantomReference<Object> {
  // As in the native table.
  private static final int HANDLES = 1 << 26;
  private static final int CHUNK = 1024;

  private static final AtomicReferenceArray<AtomicReferenceArray<Claim>> CHUNKS =
      new AtomicReferenceArray<>(HANDLES / CHUNK);
  private static final Object COLLECTING = new Object();
  private static volatile int chunkCount;

  @SuppressWarnings("unused") // It runs for as long as it is reachable.
  private static final AfterCollection SWEEPER =
      new AfterCollection(
          new Runnable() { // The first lambda would add 10 ms to a program's start.
            @Override
            public void run() {
              sweep();
            }
          });

  private final long handle;
  private final AtomicReferenceArray<Claim> chunk;

  private Claim(Object owner, long handle) {
    super(owner, null);
    this.handle = handle;
    int number = ((int) handle & (HANDLES - 1)) / CHUNK;
    AtomicReferenceArray<Claim> found = CHUNKS.get(number);
    chunk = found != null ? found : addChunk(number);
  }

  /** Takes charge of a new handle, whose sign says whether a collection is due. */
  static Claim stake(Object owner, long handle) {
    Claim claim = new Claim(owner, handle);
    claim.chunk.setRelease(claim.position(), claim);
    if (handle < 0) {
      collect();
    }
    return claim;
  }

  /**
   * Returns true to one caller, who must then release the handle. It goes in that order because a
   * released handle's index may be handed out again.
   */
  boolean withdraw() {
    return chunk.compareAndSet(position(), this, null);
  }

  boolean isWithdrawn() {
    return chunk.get(position()) != this;
  }

  private int position() {
    return (int) handle & (CHUNK - 1);
  }

  private static AtomicReferenceArray<Claim> addChunk(int number) {
    synchronized (CHUNKS) {
      chunkCount = Math.max(chunkCount, number + 1);
      CHUNKS.compareAndSet(number, null, new AtomicReferenceArray<>(CHUNK));
      return CHUNKS.get(number);
    }
  }

  /** Other threads that allocate wait here too, so that none outruns the collector. */
  private static void collect() {
    synchronized (COLLECTING) {
      if (Binding.beginCollection()) {
        requestCollection();
        sweep();
        Binding.renewBudget();
      }
    }
  }

  /** Before Java 21, a request is ignored while another thread is copying a large array. */
  private static void requestCollection() {
    WeakReference<Object> witness = new WeakReference<>(new Object());
    System.gc();
    for (int retry = 0; retry < 25 && !witness.refersTo(null); retry++) {
      LockSupport.parkNanos(2_000_000);
      witness = new WeakReference<>(new Object());
      System.gc();
    }
  }

  /** One at a time, so that all the garbage is gone when a sweep returns. */
  private static synchronized void sweep() {
    for (int number = chunkCount - 1; number >= 0; number--) {
      AtomicReferenceArray<Claim> chunk = CHUNKS.get(number);
      for (int i = 0; chunk != null && i < CHUNK; i++) {
        Claim claim = chunk.get(i);
        if (claim != null && claim.refersTo(null) && claim.withdraw()) {
          Binding.release(claim.handle);
        }
      }
    }
    Binding.deleteDroppedReferences();
  }
}
