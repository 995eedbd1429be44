package dev.postern.core.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * Errors in git's own protocol. Git prints the text of a refused {@code info/refs}, but of a
 * refused POST only the status, so there the reason has to travel in a 200.
 */
public final class GitErrors {
  public static final String PUSH = "application/x-git-receive-pack-request";
  private static final String FETCH = "application/x-git-upload-pack-request";

  private static final int MAX_PAYLOAD = 65_000;

  private GitErrors() {}

  public static boolean isRpc(String contentType) {
    return contentType.equals(PUSH) || contentType.equals(FETCH);
  }

  public static String resultType(String requestType) {
    return requestType.replace("-request", "-result");
  }

  /** A push is answered on side-band 3, which is for fatal errors; a fetch with {@code ERR}. */
  public static byte[] fatal(String requestType, String text) {
    byte[] payload = ((requestType.equals(PUSH) ? "\3" : "ERR ") + text).getBytes(UTF_8);
    int length = Math.min(payload.length, MAX_PAYLOAD);
    return PushReport.line(new String(payload, 0, length, ISO_8859_1)).getBytes(ISO_8859_1);
  }
}
