package dev.postern.core.policy;

import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.MemoryBudget;
import dev.postern.core.yaml.YamlFile;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The result of reading a policy file once. */
sealed interface Revision {
  Logger LOG = LoggerFactory.getLogger(Revision.class);

  /** The SHA-256 of the file; empty if the file could not be read. */
  String hash();

  /** Null if the file could not be read far enough to tell. */
  @Nullable String name();

  /** {@code footprint} is about how many bytes of the heap the policy takes. */
  record Good(Policy policy, long footprint) implements Revision {
    @Override
    public String hash() {
      return policy.hash();
    }

    @Override
    public String name() {
      return policy.name();
    }
  }

  /** The same bytes may load once the heap budget exceeds {@code retryAbove}. */
  record Bad(String hash, @Nullable String name, String problems, long retryAbove)
      implements Revision {
    Bad(String problems) {
      this("", null, problems, Long.MAX_VALUE);
    }
  }

  /** Parses the file, unless its bytes are those of a {@code known} revision. */
  static Revision read(Path path, long room, @Nullable Revision... known) {
    return read(path, null, room, known);
  }

  static Revision read(PolicyText text, long room) {
    return read(text.path(), text, room);
  }

  private static Revision read(
      Path path, @Nullable PolicyText text, long room, @Nullable Revision... known) {
    String hash = "";
    Map<String, Path> names = new HashMap<>();
    try {
      byte[] content = text == null ? YamlFile.content(path) : text.content();
      hash = Sha256.hex(content);
      for (Revision revision : known) {
        if (revision != null && revision.hash().equals(hash)) {
          return revision;
        }
      }
      MemoryBudget budget = new MemoryBudget(room);
      Policy policy = PolicyReader.read(path, content, names, budget);
      return new Good(text == null ? policy : text.permitted(policy), budget.used());
    } catch (Misconfigured e) {
      long retryAbove = Long.MAX_VALUE;
      if (e.getCause() instanceof MemoryBudget.Exceeded memory) {
        retryAbove = memory.isTemporary() ? Long.MIN_VALUE : room;
      }
      String name = names.keySet().stream().findAny().orElse(null);
      return new Bad(hash, name, String.valueOf(e.getMessage()), retryAbove);
    } catch (RuntimeException | StackOverflowError e) {
      // Even a bug that one file sets off must not hold back the others.
      LOG.error("Reading {} failed", path, e);
      return new Bad(
          hash, null, path + ": Postern failed to read it (see its log)", Long.MAX_VALUE);
    }
  }
}
