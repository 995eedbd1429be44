package dev.postern.tools.exec;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the sandboxed command must not read or change. Paths are absolute, and need not exist.
 *
 * @param variables removed from the command's environment
 * @param secrets files and folders that the command cannot read
 * @param fixed files and folders that the command cannot change
 * @param published files within a secret folder that the command may still read
 */
public record ProtectedResources(
    Set<String> variables, List<Path> secrets, List<Path> fixed, List<Path> published) {
  /** These variables name sockets and proxies that the sandbox cannot reach. */
  private static final Set<String> HOST_SERVICES =
      Set.of(
          "SSH_AUTH_SOCK", "SSH_AGENT_PID", "DBUS_SESSION_BUS_ADDRESS", "ALL_PROXY", "all_proxy");

  /** A shorter value could be part of another variable by chance. */
  private static final int DISTINCTIVE_LENGTH = 12;

  /** Takes out the secrets' variables, and any other that holds a copy of one. */
  void scrub(Map<String, String> environment) {
    List<String> values =
        variables.stream()
            .map(name -> environment.getOrDefault(name, "").strip())
            .filter(value -> value.length() >= DISTINCTIVE_LENGTH)
            .toList();
    environment
        .entrySet()
        .removeIf(
            entry ->
                entry.getKey().startsWith("VAULT_")
                    || variables.contains(entry.getKey())
                    || HOST_SERVICES.contains(entry.getKey())
                    || values.stream().anyMatch(entry.getValue()::contains));
  }
}
