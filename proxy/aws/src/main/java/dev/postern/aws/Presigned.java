package dev.postern.aws;

import dev.postern.core.net.QueryString;
import dev.postern.core.policy.Credential;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** A signature in a URL's query, of version 4 or 2. */
final class Presigned {
  private static final Pattern KEY = Pattern.compile("(?i)X-Amz-Credential|AWSAccessKeyId");
  private static final Pattern PART =
      Pattern.compile("X-Amz-(?:Algorithm|Date|Expires|SignedHeaders|Signature|Security-Token)");
  private static final Set<String> VERSION_2 = Set.of("Signature", "Expires");

  private Presigned() {}

  /** The key's id and, in version 4, a slash and its scope. */
  static List<String> credentials(String target) {
    return QueryString.values(target, KEY.asMatchPredicate());
  }

  static boolean byAnotherKey(String target) {
    return credentials(target).stream()
        .anyMatch(key -> !key.isEmpty() && !key.split("/", 2)[0].equals(Credential.PLACEHOLDER));
  }

  static String withoutSignature(String target) {
    return QueryString.without(
        target,
        (name, value) ->
            KEY.matcher(name).matches()
                || PART.matcher(name).matches()
                || VERSION_2.contains(name));
  }
}
