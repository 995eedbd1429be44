package dev.postern.core.refusal;

/**
 * Something that the operator gave cannot be used. The message is printed as it is, with no stack
 * trace: one line for each problem, which names the file and the likely mend.
 */
public class Misconfigured extends Exception {
  private static final long serialVersionUID = 1L;

  public Misconfigured(String message) {
    super(message);
  }

  public Misconfigured(String message, Throwable cause) {
    super(message, cause);
  }
}
