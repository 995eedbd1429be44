package dev.postern.core.policy;

import dev.postern.core.net.PathPattern;
import dev.postern.core.refusal.Refused;

/**
 * The {@code host} of a registry preset, such as {@code mirror.example/repository/npm}.
 *
 * @param prefix empty, or a path with no final slash
 */
public record Registry(HostPattern host, String prefix) {
  public static Registry parse(String text) throws Refused {
    if (text.contains("://")) {
      throw Refused.badRequest("This is a URL. Leave out its scheme, as in mirror.example/npm.");
    }
    int slash = text.indexOf('/');
    if (slash < 0) {
      return new Registry(HostPattern.parse(text), "");
    }
    String prefix = text.substring(slash, text.length() - (text.endsWith("/") ? 1 : 0));
    if (prefix.contains("*")) {
      throw Refused.badRequest("Write the path that the registry starts at, with no *.");
    }
    Registry registry = new Registry(HostPattern.parse(text.substring(0, slash)), prefix);
    registry.below("/**");
    return registry;
  }

  PathPattern below(String path) throws Refused {
    return PathPattern.parse(prefix + path);
  }

  @Override
  public String toString() {
    return host + prefix;
  }
}
