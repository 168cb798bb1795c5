package dev.torchlink;

/**
 * Thrown when a model cannot load or run. The message's first line names the cause; the model's own
 * traceback, if it has one, follows on later lines.
 */
public sealed class TorchException extends RuntimeException permits TorchTimeoutException {
  private static final long serialVersionUID = 1;

  /** Makes an exception with the given message. */
  public TorchException(String message) {
    super(message);
  }
}
