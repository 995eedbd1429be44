package dev.postern.engine.secret;

import dev.postern.core.net.Authority;
import java.nio.file.Path;
import java.util.List;

/**
 * What a secret store needs kept from sandboxes.
 *
 * @param endpoints servers that no rule may reach
 * @param secretFiles files that a sandbox must not read
 * @param trustedFiles files and folders that a sandbox must not change
 * @param variables environment variables that a sandbox must not inherit
 */
public record Protection(
    List<Authority> endpoints,
    List<Path> secretFiles,
    List<Path> trustedFiles,
    List<String> variables) {
  public static final Protection NONE = new Protection(List.of(), List.of(), List.of(), List.of());
}
