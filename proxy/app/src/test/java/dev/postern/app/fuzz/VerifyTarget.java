package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Verdict;
import dev.postern.tools.audit.review.Format;
import dev.postern.tools.audit.review.Listing;
import dev.postern.tools.audit.review.PublicKeys;
import dev.postern.tools.audit.review.Verification;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Input: edits to a signed log, one a line: the line to edit, a column, how many bytes to remove,
 * and what to insert. An edited log that verifies must list the same requests.
 */
public final class VerifyTarget {

  private static final ScratchLog LOG = new ScratchLog();
  private static final String SIGNED = signedLog();

  private VerifyTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws IOException, Misconfigured {
    List<String> lines = new ArrayList<>(SIGNED.lines().map(line -> line + "\n").toList());
    new String(input, ISO_8859_1)
        .lines()
        .limit(8)
        .filter(edit -> edit.length() >= 3)
        .forEach(edit -> apply(edit, lines));
    String edited = String.join("", lines);
    PublicKeys keys = PublicKeys.read(List.of(LOG.folder.resolve("state/audit.pub")));
    boolean verifies;
    try {
      verifies = !Verification.of(LOG.holding(edited.getBytes(ISO_8859_1)), keys, true).broken();
    } catch (Misconfigured refused) {
      verifies = false;
    }
    check(verifies || !edited.equals(SIGNED), "an untouched log verifies");
    if (verifies) {
      same(requests(edited), requests(SIGNED), "a log that verifies lists what was signed");
    }
  }

  /** A column past the end counts as the end; removing 255 bytes removes all the rest. */
  private static void apply(String edit, List<String> lines) {
    int index = edit.charAt(0) % lines.size();
    String line = lines.get(index);
    int from = Math.min(line.length(), 2 * edit.charAt(1));
    int to = edit.charAt(2) == 255 ? line.length() : Math.min(line.length(), from + edit.charAt(2));
    String insert = edit.substring(3).replace('~', '\n').replace('^', '\r');
    lines.set(index, line.substring(0, from) + insert + line.substring(to));
  }

  private static Set<String> requests(String log) throws IOException, Misconfigured {
    Set<String> requests = new HashSet<>();
    new Listing(LOG.holding(log.getBytes(ISO_8859_1)), Format.CSV, requests::add).print();
    return requests;
  }

  private static String signedLog() {
    Path file = LOG.folder.resolve("signed.jsonl");
    try {
      try (AuditLog log =
          AuditLog.open(new AuditSettings(file, 1 << 20, 0, null), LOG.folder.resolve("state"))) {
        for (int n = 1; n <= 3; n++) {
          RequestRecord record = new RequestRecord("r" + n, InetAddress.getLoopbackAddress());
          record.path("/" + n);
          record.decision(Verdict.ALLOW, null);
          log.request(record);
        }
      }
      return Files.readString(file);
    } catch (IOException | Misconfigured e) {
      throw new IllegalStateException(e);
    }
  }
}
