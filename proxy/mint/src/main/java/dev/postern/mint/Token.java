package dev.postern.mint;

import dev.postern.engine.secret.Secret;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * What an issuer gave.
 *
 * @param made other secrets that came of the exchange, and must be masked as well
 */
record Token(Secret value, Duration life, List<Secret> made) {
  Token with(Secret more) {
    return new Token(value, life, Stream.concat(made.stream(), Stream.of(more)).toList());
  }
}
