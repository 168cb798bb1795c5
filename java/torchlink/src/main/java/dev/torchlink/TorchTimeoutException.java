package dev.torchlink;

/** Thrown when a call passes the time that {@link Options#timeout} allows it. */
public final class TorchTimeoutException extends TorchException {
  private static final long serialVersionUID = 1;

  /** Makes an exception with the given message. */
  public TorchTimeoutException(String message) {
    super(message);
  }
}
