package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Sha256;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces the known shapes of secret in a path by a short hash. Other text stays, since it is
 * evidence. A shape is tried only where a word begins with its prefix, so a plain path meets no
 * regular expression.
 */
public final class PathSecrets {
  /**
   * The group {@code secret} is what gets replaced. To keep the work linear, nothing may be
   * required after an unbounded repeat; a match without the group is stepped over.
   */
  private record Shape(String prefix, Pattern pattern) {}

  private static final int HASH_DIGITS = 12;
  private static final int USUAL_LENGTH = 255;
  private static final String NOT_WORDS =
      "(?!(?:[a-z]{1,14}+\\d{0,2}+-){1,8}+[a-z]{1,14}+\\d{0,2}+(?![\\w-]))";
  private static final String SLACK_TEAM = "/[TE][A-Z0-9]{2,20}/";

  private static final List<Shape> SHAPES =
      List.of(
          // Slack
          after("services", SLACK_TEAM + "B[A-Z0-9]{2,20}/", "[A-Za-z0-9]{8,255}"),
          after("workflows", SLACK_TEAM + "A[A-Z0-9]{2,20}/\\d{1,24}/", "[A-Za-z0-9]{16,255}"),
          after("triggers", SLACK_TEAM + "\\d{1,24}/", "[A-Za-z0-9]{16,255}"),
          after("actions", SLACK_TEAM + "\\d{1,24}/", "[A-Za-z0-9]{16,255}"),
          after("commands", SLACK_TEAM + "\\d{1,24}/", "[A-Za-z0-9]{16,255}"),
          token("xox", "[a-z](?:\\.xox[a-z])?-[A-Za-z0-9-]{10,255}"),
          token("xapp-", "\\d-[A-Za-z0-9-]{10,255}"),
          // Discord, Teams, Mattermost and Rocket.Chat, Lark, Zapier, IFTTT, Telegram
          after("webhooks", "/\\d{15,24}/", "[\\w-]{16,255}"),
          after("webhooks", "/\\d{1,14}/", "[\\w-]{40,255}"),
          after("interactions", "/\\d{15,24}/", "[\\w-]{60,512}"),
          after("IncomingWebhook", "/", "\\w{16,64}(?:/[\\w-]{16,255}){0,2}"),
          after("hooks", "/", "(?:(?![a-z]{26})[a-z0-9]{26}|\\w{17,24}/[A-Za-z0-9]{48})(?![\\w-])"),
          after("bot", "/v2/hook/", "[\\w-]{32,64}"),
          after("hooks", "/catch/\\d{1,12}/", "[a-z0-9]{5,64}"),
          after("with", "/key/", "[\\w-]{20,255}"),
          after("bot", "\\d{5,16}(?::|%3[Aa])", "[\\w-]{30,255}"),
          // GitHub, GitLab, registries
          token("gh", "[pousr]_[A-Za-z0-9]{20,255}"),
          token("github_pat_", "\\w{20,255}"),
          token(
              "gl",
              "(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-[\\w-]{20,255}"
                  + "(?:\\.(?:[0-9a-z]{2}\\.)?[0-9a-z]{9})?"),
          token("npm_", "[A-Za-z0-9]{36,255}"),
          token("pypi-AgE", "[\\w-]{30,512}"),
          token("dckr_pat_", "[\\w-]{20,255}"),
          token("hf_", "[A-Za-z0-9]{30,255}"),
          // Model and payment APIs. A plain word after "sk-" is likelier a package's name.
          token("sk-", NOT_WORDS + "(?:ant|proj|svcacct|admin|or|live|test)-[\\w-]{20,255}"),
          token("sk-", "[A-Za-z0-9]{16}[\\w-]{4,255}"),
          token("sk_", "(?:live|test)_[A-Za-z0-9]{16,255}"),
          token("rk_", "(?:live|test)_[A-Za-z0-9]{16,255}"),
          token("gsk_", "[A-Za-z0-9]{40,255}"),
          token("xai-", "[A-Za-z0-9]{40,255}"),
          token("SG.", "[\\w-]{22}\\.[\\w-]{43}"),
          // Clouds, Vault
          token("AKIA", "[A-Z0-9]{16}"),
          token("ASIA", "[A-Z0-9]{16}"),
          token("AIza", "[\\w-]{35}"),
          token("ya29.", "[\\w.-]{30,}+"),
          token("hv", "[sbr]\\.[\\w-]{24,}+"),
          // A JWT, signed or encrypted. With no dots it is only Base64.
          shape(
              "eyJ",
              "(?<secret>eyJ[\\w-]*+\\.(?:eyJ[\\w-]*+\\.[\\w-]*+|[\\w-]*+(?:\\.[\\w-]{10,}+){1,3}))"
                  + "|[\\w-]++"));

  private static final Shape[][] BY_FIRST_CHAR =
      IntStream.range(0, 128)
          .mapToObj(c -> SHAPES.stream().filter(s -> s.prefix.charAt(0) == c).toArray(Shape[]::new))
          .toArray(Shape[][]::new);

  private PathSecrets() {}

  /** Whether the text holds one of the known shapes. */
  public static boolean foundIn(String text) {
    return !hash(text).equals(text);
  }

  public static String hash(String path) {
    StringBuilder hashed = null;
    int copied = 0;
    int at = 0;
    while (at < path.length()) {
      Matcher match = matchAt(path, at);
      if (match == null) {
        at = nextWord(path, at);
        continue;
      }
      at = match.end();
      String secret = match.group("secret");
      if (secret != null) {
        hashed = hashed != null ? hashed : new StringBuilder();
        // Braces keep a drafted rule from quoting this as if it had been sent.
        hashed.append(path, copied, match.start("secret")).append("{secret:");
        hashed.append(Sha256.hex(secret.getBytes(UTF_8)), 0, HASH_DIGITS);
        // Otherwise a client could send kilobytes that the log shows as a few characters.
        hashed.append(secret.length() > USUAL_LENGTH ? ":" + secret.length() : "").append('}');
        copied = at;
      }
    }
    return hashed == null ? path : hashed.append(path, copied, path.length()).toString();
  }

  private static @Nullable Matcher matchAt(String path, int at) {
    char first = path.charAt(at);
    if (first < BY_FIRST_CHAR.length) {
      for (Shape shape : BY_FIRST_CHAR[first]) {
        if (path.startsWith(shape.prefix, at)) {
          Matcher match = shape.pattern.matcher(path).region(at, path.length());
          if (match.lookingAt()) {
            return match;
          }
        }
      }
    }
    return null;
  }

  /** Steps over one percent-escape, one other separator, or one run of letters and digits. */
  private static int nextWord(String path, int at) {
    if (path.charAt(at) == '%'
        && at + 2 < path.length()
        && HexFormat.isHexDigit(path.charAt(at + 1))
        && HexFormat.isHexDigit(path.charAt(at + 2))) {
      return at + 3;
    }
    int end = at;
    while (end < path.length() && isLetterOrDigit(path.charAt(end))) {
      end++;
    }
    return Math.max(end, at + 1);
  }

  private static boolean isLetterOrDigit(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  }

  /** A secret that begins with its prefix. */
  private static Shape token(String prefix, String rest) {
    return shape(prefix, "(?<secret>" + Pattern.quote(prefix) + rest + ")");
  }

  /** A secret that is known by what stands before it. */
  private static Shape after(String prefix, String between, String secret) {
    return shape(prefix, Pattern.quote(prefix) + between + "(?<secret>" + secret + ")");
  }

  /** A URL may lie inside a path, with its slashes escaped. */
  private static Shape shape(String prefix, String regex) {
    return new Shape(prefix, Pattern.compile(regex.replace("/", "(?:/|%2[Ff])")));
  }
}
