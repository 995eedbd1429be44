package dev.postern.engine.secret;

import java.security.MessageDigest;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A value that must not be printed. Only {@link #reveal()} exposes the bytes. */
public final class Secret {
  private final byte[] value;
  private final int hash;

  private Secret(byte[] value) {
    this.value = value;
    this.hash = Arrays.hashCode(value);
  }

  public static Secret of(byte[] value) {
    return new Secret(value.clone());
  }

  public int length() {
    return value.length;
  }

  /** A copy of the value. */
  public byte[] reveal() {
    return value.clone();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this
        || (other instanceof Secret secret && MessageDigest.isEqual(value, secret.value));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return "Secret[hidden]";
  }
}
