package dev.postern.control.live;

/** Why a call of the control API fails, in one line for a person. */
public final class ControlException extends Exception {
  private static final long serialVersionUID = 1L;

  private final int status;

  public ControlException(int status, String message) {
    super(message, null, false, false);
    this.status = status;
  }

  public static ControlException invalid(String message) {
    return new ControlException(400, message);
  }

  public static ControlException notFound(String message) {
    return new ControlException(404, message);
  }

  public int status() {
    return status;
  }
}
