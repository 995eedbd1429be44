package dev.postern.app.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.upstream.NoProxy;
import dev.postern.engine.upstream.UpstreamProxySettings;
import dev.postern.engine.upstream.UpstreamProxySettings.Login;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code proxy}, {@code proxyAuth} and {@code noProxy}. No error quotes the URL. */
final class UpstreamProxySection {
  private static final Pattern URL = Pattern.compile("(?i)http://(?:(.*)@)?([^/@]+)/?");

  private UpstreamProxySection() {}

  static @Nullable UpstreamProxySettings read(YamlMap upstream) {
    YamlValue proxy = upstream.get("proxy");
    for (String key : List.of("proxyAuth", "noProxy")) {
      if (upstream.has(key) && !proxy.isPresent()) {
        upstream.get(key).problem('"' + key + "\" has no effect (add proxy, or remove it)");
      }
    }
    Login stored = stored(upstream.get("proxyAuth"));
    NoProxy noProxy = noProxy(upstream.get("noProxy"));
    String text = proxy.text();
    if (text == null) {
      return null;
    }
    Matcher url = URL.matcher(text);
    if (!url.matches()) {
      proxy.problem("\"proxy\" must be a plain HTTP proxy (write http://host:port)");
      return null;
    }
    String userInfo = url.group(1);
    if (userInfo != null && upstream.has("proxyAuth")) {
      proxy.problem("\"proxy\" has a login, and so has \"proxyAuth\" (keep one)");
    }
    try {
      return new UpstreamProxySettings(
          Authority.parse(url.group(2), 80), userInfo == null ? stored : inUrl(userInfo), noProxy);
    } catch (Refused e) {
      proxy.problem("\"proxy\" is not valid (" + e.detail() + ")");
      return null;
    }
  }

  private static Login inUrl(String userInfo) throws Refused {
    int colon = userInfo.indexOf(':');
    if (colon < 1 || colon == userInfo.length() - 1) {
      throw Refused.badRequest("Write its login as user:password.");
    }
    return new UpstreamProxySettings.InUrl(
        user(decode(userInfo.substring(0, colon))),
        Secret.of(decode(userInfo.substring(colon + 1)).getBytes(UTF_8)));
  }

  private static String decode(String text) throws Refused {
    try {
      return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw Refused.badRequest("Write a percent sign in its login as %25.");
    }
  }

  private static String user(String name) throws Refused {
    if (name.contains(":")) {
      throw Refused.badRequest("A user name cannot hold a colon.");
    }
    return name;
  }

  private static @Nullable Login stored(YamlValue section) {
    YamlMap auth = section.map("user", "passwordFile", "passwordEnv");
    YamlValue name = auth.require("user");
    String user = name.text();
    if (user != null && user.contains(":")) {
      name.problem("\"user\" cannot hold a colon (give the name alone)");
    }
    Path file = auth.get("passwordFile").path();
    String variable = auth.get("passwordEnv").text();
    if (section.isMap() && auth.has("passwordFile") == auth.has("passwordEnv")) {
      section.problem("\"proxyAuth\" needs one password (give passwordFile or passwordEnv)");
    }
    SecretRef password =
        file != null
            ? new SecretRef.File(file)
            : variable != null ? new SecretRef.Env(variable) : null;
    return user == null || password == null
        ? null
        : new UpstreamProxySettings.Stored(user, password);
  }

  private static NoProxy noProxy(YamlValue section) {
    List<Host> names = new ArrayList<>();
    List<Host> parents = new ArrayList<>();
    List<Cidr> ranges = new ArrayList<>();
    for (YamlValue item : section.list()) {
      item.parse(
          text -> {
            if (text.startsWith(".") || text.contains(",")) {
              throw Refused.badRequest("Write a list of host, \"*.suffix\" or address/length.");
            }
            if (text.startsWith("*.")) {
              return parents.add(Host.parse(text.substring(2)));
            }
            if (text.indexOf(':') >= 0 && text.indexOf(':') == text.lastIndexOf(':')) {
              throw Refused.badRequest("An entry covers every port: leave the port out.");
            }
            return text.contains("/") ? ranges.add(Cidr.parse(text)) : names.add(Host.parse(text));
          });
    }
    return new NoProxy(List.copyOf(names), List.copyOf(parents), List.copyOf(ranges));
  }
}
