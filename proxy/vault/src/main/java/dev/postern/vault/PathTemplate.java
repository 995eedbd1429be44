package dev.postern.vault;

import dev.postern.core.identity.Client;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.SecretUnavailable;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Fills a Vault path from the verified identity. A value never adds or removes a segment. */
final class PathTemplate {
  /** Escaping would not do: Vault decodes {@code %2f} to a slash. */
  private static final Pattern PLAIN_NAME = Pattern.compile("[\\w@-][\\w@.-]*");

  private PathTemplate() {}

  static SecretRef resolve(SecretRef.VaultPath vault, Client client) throws SecretUnavailable {
    Map<String, String> parameters = new HashMap<>();
    for (Map.Entry<String, String> parameter : vault.parameters().entrySet()) {
      parameters.put(parameter.getKey(), fillParameter(parameter.getValue(), client));
    }
    return new SecretRef.VaultPath(
        fill(vault.path(), client), vault.field(), vault.post(), parameters, vault.shape());
  }

  /** Other braces stay, since a parameter may be JSON. A plain name cannot break out of that. */
  private static String fillParameter(String template, Client client) throws SecretUnavailable {
    Matcher variables = SecretRef.VaultPath.VARIABLE.matcher(template);
    StringBuilder filled = new StringBuilder();
    while (variables.find()) {
      variables.appendReplacement(filled, fill(variables.group(), client));
    }
    return variables.appendTail(filled).toString();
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
      if (!PLAIN_NAME.matcher(value).matches()) {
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

  private static @Nullable String valueOf(String variable, Client client) {
    return switch (variable) {
      case "{client}" -> client.id();
      case "{namespace}" -> client.namespace();
      case "{template}" -> client.template();
      default -> client.terms().variables().get(variable.substring(1, variable.length() - 1));
    };
  }
}
