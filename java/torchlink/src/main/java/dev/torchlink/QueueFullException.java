package dev.torchlink;

import java.util.concurrent.RejectedExecutionException;

/** Thrown at once when as many calls are waiting as {@link Options#maxQueue} allows. */
public final class QueueFullException extends RejectedExecutionException {
  private static final long serialVersionUID = 1;

  /** Makes an exception with the given message. */
  public QueueFullException(String message) {
    super(message);
  }
}
