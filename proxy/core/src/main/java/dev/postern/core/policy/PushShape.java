package dev.postern.core.policy;

import dev.postern.core.git.GitErrors;
import java.util.regex.Pattern;

/**
 * How a request relates to a git push. Restrictions apply to all that a server could take for one.
 * Exemptions from approval are only for the exact forms that git sends.
 */
public enum PushShape {
  NONE,
  /** Git's request for the refs, before a push. It changes nothing. */
  REF_LISTING,
  PUSH,
  /** Some server could take it for a push, and another for something else. */
  AMBIGUOUS;

  private static final Pattern REPOSITORY =
      Pattern.compile("(?:/(?!\\.+/)(?:[\\w.~+@-]|%20)++)*+/");

  public static PushShape of(String method, String target, String contentType) {
    if (!GitAccess.namesPush(target) && !GitAccess.namesPush(contentType)) {
      return NONE;
    }
    if (method.equals("GET") && isAtRepository(target, "info/refs?service=git-receive-pack")) {
      return REF_LISTING;
    }
    boolean exact =
        method.equals("POST")
            && contentType.equals(GitErrors.PUSH)
            && isAtRepository(target, "git-receive-pack");
    return exact ? PUSH : AMBIGUOUS;
  }

  private static boolean isAtRepository(String target, String ending) {
    return target.endsWith(ending)
        && REPOSITORY.matcher(target.substring(0, target.length() - ending.length())).matches();
  }
}
