package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The chain's place as the state folder remembers it.
 *
 * @param closed whether the run ended here; if not, more lines may have followed
 * @param sink where that run was writing
 */
record SavedChainPosition(ChainPosition place, boolean closed, String sink) {
  private static final String FILE = "audit.place";
  private static final Pattern FORMAT =
      Pattern.compile("([0-9a-f]{32}) ([0-9]{1,18}) ([0-9a-f]{64}) (open|closed) (.+)\n");

  /** Null if there is none, or it is damaged. */
  static @Nullable SavedChainPosition read(StateFolder state) throws IOException {
    Path file = state.resolve(FILE);
    if (!Files.exists(file)) {
      return null;
    }
    Matcher m = FORMAT.matcher(new String(Files.readAllBytes(file), UTF_8));
    if (!m.matches()) {
      return null;
    }
    ChainPosition place = new ChainPosition(m.group(1), Long.parseLong(m.group(2)), m.group(3));
    return new SavedChainPosition(place, m.group(4).equals("closed"), m.group(5));
  }

  void save(StateFolder state) throws IOException {
    String seq = Long.toString(place.seq());
    String line =
        String.join(" ", place.chain(), seq, place.hash(), closed ? "closed" : "open", sink);
    state.writePrivate(FILE, line + "\n", true);
  }

  /** Where the chain goes on; null if that could give two lines one number. */
  @Nullable ChainPosition resume(String currentSink, @Nullable ChainPosition lastInLog) {
    if (closed) {
      // A log that was cut back since then shows a gap. One that ran on means a restored bookmark.
      return isAhead(lastInLog) ? null : place;
    }
    boolean inStep = place.equals(lastInLog) || isAhead(lastInLog);
    return inStep && sink.equals(currentSink) ? lastInLog : null;
  }

  private boolean isAhead(@Nullable ChainPosition other) {
    return other != null && other.chain().equals(place.chain()) && other.seq() > place.seq();
  }
}
