package dev.postern.tools.exec;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.PathSecrets;
import dev.postern.engine.secret.SecretCopies;
import dev.postern.engine.toolenv.AddedOptions;
import dev.postern.tools.audit.review.Printable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** The command's variables: the user's, less the secrets, plus Postern's settings. */
public final class CommandEnvironment {
  /** These variables name sockets and proxies that the sandbox cannot reach. */
  private static final Set<String> HOST_SERVICES =
      Set.of(
          "SSH_AUTH_SOCK", "SSH_AGENT_PID", "DBUS_SESSION_BUS_ADDRESS", "ALL_PROXY", "all_proxy");

  private static final Pattern SECRET_NAME =
      Pattern.compile(
          "SECRET|PASSW|PASSPHRASE|CREDENTIAL|(TOKEN|KEY|COOKIE)(_|\\d*$)|_PWD$|^(BW|OP)_SESSION"
              + "|(^|_)(PASS|PAT|AUTH|AUTHORIZATION|BEARER|JWT|DSN|WEBHOOK|CREDS|KEYS)(_|$)",
          Pattern.CASE_INSENSITIVE);

  /** A URL's password, a private key, a login in a header or connection string, a random word. */
  private static final Pattern SECRET_VALUE =
      Pattern.compile(
          "://[^/@:\\s]*+:[^@\\s]++@|PRIVATE KEY"
              + "|(?i:\\b(bearer|basic) [\\w+/.=-]{12}|(password|pwd|secret|token|key)\"?[=:])"
              + "|^(?=.*[a-z])(?=.*[A-Z])(?=.*\\d)[A-Za-z0-9][\\w+-]{31,}+=*$");

  private final Map<String, String> inherited;
  private final Set<String> chosen;
  private final Map<String, String> settings = new HashMap<>();
  private final Map<String, AddedOptions> extensions = new HashMap<>();

  /**
   * @param own the variables that hold Postern's secrets, which no flag passes on
   * @param chosen the variables that the user passes on, however they look
   */
  public CommandEnvironment(Map<String, String> users, Set<String> own, Set<String> chosen)
      throws Misconfigured {
    this.chosen = chosen;
    Set<String> copies =
        SecretCopies.in(users, own.stream().map(name -> users.getOrDefault(name, "").strip()));
    inherited = new TreeMap<>();
    for (Map.Entry<String, String> variable : users.entrySet()) {
      String name = variable.getKey();
      boolean isOwn = own.contains(name) || copies.contains(name);
      if (isOwn && chosen.contains(name)) {
        throw new Misconfigured("--env " + name + ": it holds one of Postern's own secrets");
      }
      boolean isHosts = name.startsWith("VAULT_") || HOST_SERVICES.contains(name);
      if (chosen.contains(name) || !(isOwn || isHosts)) {
        inherited.put(name, variable.getValue());
      }
    }
  }

  public void set(String name, String value) {
    settings.put(name, value);
  }

  /** Keeps the user's value, if the command gets it, and adds to it. */
  public void extend(String name, AddedOptions options) {
    settings.remove(name);
    extensions.put(name, options);
  }

  /** Removes what looks like a secret, and gives the line that tells the user. */
  public Optional<String> withholdLikelySecrets() {
    List<String> withheld =
        inherited.entrySet().stream()
            .filter(each -> !chosen.contains(each.getKey()) && !settings.containsKey(each.getKey()))
            .filter(each -> looksSecret(each.getKey(), each.getValue()))
            .map(Map.Entry::getKey)
            .toList();
    withheld.forEach(inherited::remove);
    if (withheld.stream().anyMatch(name -> name.startsWith("GIT_CONFIG_VALUE_"))) {
      // Git refuses to run while the count names a pair that is missing.
      inherited.remove("GIT_CONFIG_COUNT");
    }
    return withheld.isEmpty()
        ? Optional.empty()
        : Optional.of(
            Printable.of(
                "withheld as likely secrets (--env NAME passes one): "
                    + String.join(", ", withheld)));
  }

  /** Edits in place, so a value that is not valid text passes unchanged. */
  void applyTo(Map<String, String> environment) {
    environment.entrySet().removeIf(variable -> !inherited.containsKey(variable.getKey()));
    environment.putAll(settings);
    extensions.forEach(
        (name, options) -> environment.put(name, options.after(inherited.getOrDefault(name, ""))));
  }

  private static boolean looksSecret(String name, String value) {
    return !value.isEmpty()
        && ((SECRET_NAME.matcher(name).find() && !name.startsWith("GIT_CONFIG_KEY_"))
            || SECRET_VALUE.matcher(value).find()
            || PathSecrets.foundIn(value));
  }
}
