package dev.postern.core.policy;

import dev.postern.core.git.Push;
import dev.postern.core.net.PathPattern;
import dev.postern.core.net.RequestPath;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which refs a rule lets a sandbox push. With none, it may only fetch.
 *
 * @param ask whether a person must approve each push
 */
public record GitAccess(List<PathPattern> refs, boolean ask) {
  private static final Set<String> SMART_METHODS = Set.of("GET", "HEAD", "OPTIONS", "POST");
  private static final int MAX_DECODINGS = 3;

  static GitAccess read(YamlValue value) {
    YamlMap git = value.map("push", "ask");
    return new GitAccess(
        git.require("push").listOf(GitAccess::pattern), Boolean.TRUE.equals(git.get("ask").bool()));
  }

  public boolean isFetchOnly() {
    return refs.isEmpty();
  }

  /** Whether any server could take a request with this target or content type for a push. */
  public static boolean namesPush(String sent) {
    String text = sent;
    for (int i = 0; i < MAX_DECODINGS && text.indexOf('%') >= 0; i++) {
      text = decoded(text);
    }
    // A server may drop a stray percent sign.
    return text.replace("%", "").toLowerCase(Locale.ROOT).contains("git-receive-pack");
  }

  /** Whether this is surely a read, as all the requests of a clone are. */
  static boolean fetches(String method, RequestPath path) {
    return method.equals("POST")
        ? path.isPlain() && path.raw().endsWith("/git-upload-pack") && !namesPush(path.raw())
        : SMART_METHODS.contains(method);
  }

  /** Null if the command may go. */
  public @Nullable String objection(Push.Command command) {
    if (command.deletes()) {
      return "the egress policy lets no ref be deleted";
    }
    return allows(command.ref()) ? null : "the egress policy " + describe();
  }

  public boolean isSameAs(@Nullable GitAccess other) {
    return other != null && describe().equals(other.describe());
  }

  public String describe() {
    return isFetchOnly()
        ? "allows no push"
        : "allows pushes only to "
            + String.join(", ", refs.stream().map(ref -> ref.toString().substring(1)).toList());
  }

  /** The older push, by WebDAV, writes refs as files. LFS uploads are the one other use of PUT. */
  boolean refuses(String method, RequestPath path) {
    if (!SMART_METHODS.contains(method)) {
      return !(method.equals("PUT")
          && path.raw().matches(".*/(info/|gitlab-)lfs/objects/[0-9a-f/]+"));
    }
    return isFetchOnly() && method.equals("POST") && namesPush(path.raw());
  }

  public boolean allows(String ref) {
    StringBuilder path = new StringBuilder("/");
    for (int i = 0; i < ref.length(); i++) {
      char c = ref.charAt(i);
      if (Push.Command.needsEscape(c)) {
        path.append('%').append(HexFormat.of().toHexDigits((byte) c));
      } else {
        path.append(c);
      }
    }
    try {
      RequestPath parsed = RequestPath.parse(path.toString());
      return refs.stream().anyMatch(pattern -> pattern.matchesAsSent(parsed));
    } catch (Refused notAPath) {
      return false;
    }
  }

  private static PathPattern pattern(String text) throws Refused {
    if (!text.startsWith("refs/")) {
      throw Refused.badRequest("Write the whole ref, as refs/heads/agent/**.");
    }
    return PathPattern.parse("/" + text);
  }

  private static String decoded(String text) {
    StringBuilder plain = new StringBuilder();
    int at = 0;
    while (at < text.length()) {
      boolean escape =
          text.charAt(at) == '%'
              && at + 2 < text.length()
              && HexFormat.isHexDigit(text.charAt(at + 1))
              && HexFormat.isHexDigit(text.charAt(at + 2));
      plain.append(escape ? (char) HexFormat.fromHexDigits(text, at + 1, at + 3) : text.charAt(at));
      at += escape ? 3 : 1;
    }
    return plain.toString();
  }
}
