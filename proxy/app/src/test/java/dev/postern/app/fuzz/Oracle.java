package dev.postern.app.fuzz;

import dev.postern.core.refusal.Refused;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Assertions that cost next to nothing when they hold. */
final class Oracle {
  interface Parse<T> {
    T run() throws Refused;
  }

  private Oracle() {}

  static void check(boolean holds, String promise) {
    if (!holds) {
      throw new AssertionError(promise);
    }
  }

  static void same(@Nullable Object actual, @Nullable Object expected, String promise) {
    if (!Objects.equals(actual, expected)) {
      throw new AssertionError(promise + ": " + actual + " instead of " + expected);
    }
  }

  /** Null for the declared refusal. Anything else that is thrown is a finding. */
  static <T> @Nullable T orNull(Parse<T> parse) {
    try {
      return parse.run();
    } catch (Refused refused) {
      return null;
    }
  }
}
