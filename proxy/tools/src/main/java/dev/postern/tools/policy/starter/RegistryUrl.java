package dev.postern.tools.policy.starter;

import dev.postern.core.net.AddressClass;
import dev.postern.core.policy.Registry;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What is safe to copy from a tool's URL.
 *
 * @param hadSecret whether a user, a query or a path that looks like a token was left out
 */
record RegistryUrl(String scheme, Registry registry, boolean hadSecret) {
  /** An @ after the first slash fails it, since the "host" may then be part of a password. */
  private static final Pattern URL =
      Pattern.compile(
          "(?i)(?<scheme>https?)://(?<user>[^/?#]*@)?(?<host>[\\p{L}\\p{N}._:\\[\\]-]+)"
              + "(?<path>/[^?#@]*)?(?<query>[?#][^@]*)?");

  private static final Pattern PLAIN_PATH = Pattern.compile("[A-Za-z0-9._~+/%-]*");

  /** Some hosted registries take their token as a segment of the path. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "[A-Za-z0-9]{20}|(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{12}|\\p{XDigit}{8}-\\p{XDigit}{4}-|/(t|token)/");

  static RegistryUrl parse(String text) throws Unknown {
    Matcher url = URL.matcher(text);
    if (!url.matches()) {
      throw new Unknown("one of its sources is not a plain http or https URL");
    }
    String scheme = url.group("scheme").toLowerCase(Locale.ROOT);
    String host = url.group("host").replaceFirst(scheme.equals("https") ? ":443$" : ":80$", "");
    String path = url.group("path") == null ? "" : url.group("path").replaceAll("/+", "/");
    boolean secretPath = !PLAIN_PATH.matcher(path).matches() || TOKEN.matcher(path).find();
    Registry registry;
    try {
      registry = Registry.parse(secretPath ? host : host + path);
    } catch (Refused e) {
      throw new Unknown("one of its sources has a host or a path that no rule can name");
    }
    InetAddress address = registry.host().host().address();
    if (address != null && AddressClass.of(address) == AddressClass.FORBIDDEN) {
      throw new Unknown("one of its sources is at an address that no rule can open");
    }
    return new RegistryUrl(
        scheme, registry, secretPath || url.group("user") != null || url.group("query") != null);
  }

  /** The value for {@code private}, where that is known without asking DNS. */
  @Nullable String privateRanges() {
    InetAddress address = registry.host().host().address();
    if (address == null) {
      return registry.host().host().name().equals("localhost") ? "[127.0.0.1, \"::1\"]" : null;
    }
    return AddressClass.of(address) == AddressClass.PUBLIC
        ? null
        : '"' + address.getHostAddress() + '"';
  }
}
