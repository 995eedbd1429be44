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
 * The chain's position, as saved in the state folder.
 *
 * @param closed whether the run ended here; if not, more lines may have followed
 * @param sink where that run was writing
 */
record SavedChainPosition(ChainPosition position, boolean closed, String sink) {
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
    ChainPosition position = new ChainPosition(m.group(1), Long.parseLong(m.group(2)), m.group(3));
    return new SavedChainPosition(position, m.group(4).equals("closed"), m.group(5));
  }

  void save(StateFolder state) throws IOException {
    String seq = Long.toString(position.seq());
    String line =
        String.join(" ", position.chain(), seq, position.hash(), closed ? "closed" : "open", sink);
    state.writePrivate(FILE, line + "\n", true);
  }

  /** The position to resume from; null if resuming could give two lines the same number. */
  @Nullable ChainPosition resume(String currentSink, @Nullable ChainPosition lastInLog) {
    if (closed) {
      // A truncated log shows as a gap. A log that is ahead means an old state folder was restored.
      return isAhead(lastInLog) ? null : position;
    }
    boolean inStep = position.equals(lastInLog) || isAhead(lastInLog);
    return inStep && sink.equals(currentSink) ? lastInLog : null;
  }

  private boolean isAhead(@Nullable ChainPosition other) {
    return other != null && other.chain().equals(position.chain()) && other.seq() > position.seq();
  }
}
