package dev.postern.core.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.Function;

/** Refuses a push as a server's hook would, so that git prints a reason beside each ref. */
public final class PushReport {
  private static final String FLUSH = "0000";

  /** Within the older side-band's limit. */
  private static final int BAND_BYTES = 995;

  private PushReport() {}

  public static boolean isWanted(Push push) {
    return push.capabilities().contains("report-status")
        || push.capabilities().contains("report-status-v2");
  }

  public static byte[] rejecting(Push push, Function<Push.Command, String> why, String message) {
    StringBuilder report = new StringBuilder(line("unpack ok\n"));
    for (Push.Command command : push.commands()) {
      report.append(line("ng " + command.ref() + " " + why.apply(command) + "\n"));
    }
    report.append(FLUSH);
    boolean banded =
        push.capabilities().contains("side-band-64k") || push.capabilities().contains("side-band");
    String answer =
        banded
            ? band(2, new String(message.getBytes(UTF_8), ISO_8859_1)) + band(1, report) + FLUSH
            : report.toString();
    return answer.getBytes(ISO_8859_1);
  }

  private static String band(int number, CharSequence data) {
    StringBuilder lines = new StringBuilder();
    for (int at = 0; at < data.length(); at += BAND_BYTES) {
      int end = Math.min(data.length(), at + BAND_BYTES);
      lines.append(line((char) number + data.subSequence(at, end).toString()));
    }
    return lines.toString();
  }

  /** One pkt-line. The payload holds a byte in each char. */
  static String line(String payload) {
    return "%04x%s".formatted(payload.length() + FLUSH.length(), payload);
  }
}
