package dev.postern.engine.secret;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Fills a Vault path from the verified identity. A value never adds or removes a segment. */
final class PathTemplate {
  private PathTemplate() {}

  static SecretRef resolve(SecretRef ref, Client client) throws SecretUnavailable {
    if (!(ref instanceof SecretRef.VaultPath vault)) {
      return ref;
    }
    Map<String, String> parameters = new HashMap<>();
    for (Map.Entry<String, String> parameter : vault.parameters().entrySet()) {
      parameters.put(parameter.getKey(), fillParameter(parameter.getValue(), client));
    }
    return new SecretRef.VaultPath(
        fill(vault.path(), client), vault.field(), vault.post(), parameters);
  }

  /** Other braces stay, since a parameter may be JSON. A plain name cannot break out of that. */
  private static String fillParameter(String template, Client client) throws SecretUnavailable {
    String filled = template;
    for (String variable : List.of("{client}", "{namespace}", "{template}")) {
      if (filled.contains(variable)) {
        filled = filled.replace(variable, fill(variable, client));
      }
    }
    return filled;
  }

  private static String fill(String template, Client client) throws SecretUnavailable {
    StringBuilder path = new StringBuilder(template.length() + 48);
    int done = 0;
    for (int open = template.indexOf('{'); open >= 0; open = template.indexOf('{', done)) {
      int close = template.indexOf('}', open);
      if (close < 0) {
        throw new SecretUnavailable("the path has a { with no }");
      }
      String variable = template.substring(open, close + 1);
      String value = valueOf(variable, client);
      if (value == null || value.isEmpty()) {
        throw new SecretUnavailable("this client has no " + variable);
      }
      if (!isPlainName(value)) {
        throw new SecretUnavailable(
            "this client's "
                + variable
                + " cannot be part of a path: it may hold only letters, digits and . _ - @,"
                + " and may not start with a dot");
      }
      path.append(template, done, open).append(value);
      done = close + 1;
    }
    return path.append(template, done, template.length()).toString();
  }

  private static @Nullable String valueOf(String variable, Client client) throws SecretUnavailable {
    return switch (variable) {
      case "{client}" -> client.id();
      case "{namespace}" -> client.namespace();
      case "{template}" -> client.template();
      default ->
          throw new SecretUnavailable(variable + " is not {client}, {namespace} or {template}");
    };
  }

  /** Escaping would not do: Vault decodes {@code %2f} to a slash. */
  private static boolean isPlainName(String value) {
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      boolean letterOrDigit = c < 0x80 && Character.isLetterOrDigit(c);
      if (!letterOrDigit && c != '-' && c != '_' && c != '@' && (c != '.' || i == 0)) {
        return false;
      }
    }
    return true;
  }
}
