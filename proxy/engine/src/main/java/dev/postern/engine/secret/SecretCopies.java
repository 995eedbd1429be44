package dev.postern.engine.secret;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the environment variables that hold a copy of a secret. */
public final class SecretCopies {
  /** A shorter value could be part of another variable by chance. */
  private static final int DISTINCTIVE_LENGTH = 12;

  private SecretCopies() {}

  public static Set<String> in(Map<String, String> environment, Stream<String> secrets) {
    List<String> distinctive = secrets.filter(one -> one.length() >= DISTINCTIVE_LENGTH).toList();
    return environment.entrySet().stream()
        .filter(variable -> distinctive.stream().anyMatch(variable.getValue()::contains))
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }
}
