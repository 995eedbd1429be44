package dev.postern.engine.audit;

import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where records go.
 *
 * @param file null for stdout
 * @param rotateBytes the size at which the file is rotated; 0 for never
 * @param keepFiles how many rotated files stay; 0 for all
 * @param keepFor how old a rotated file must be before {@code keepFiles} deletes it
 * @param signingKey an Ed25519 key for checkpoints; null to make one in the state folder
 * @param clientBytesPerSecond how fast one client's records may come before its requests wait
 */
public record AuditSettings(
    @Nullable Path file,
    long rotateBytes,
    int keepFiles,
    Duration keepFor,
    @Nullable Path signingKey,
    long clientBytesPerSecond) {
  /** Over 100,000 ordinary records. */
  public static final long CLIENT_BYTES_PER_SECOND = 64 << 20;

  public AuditSettings(
      @Nullable Path file, long rotateBytes, int keepFiles, @Nullable Path signingKey) {
    this(file, rotateBytes, keepFiles, Duration.ZERO, signingKey, CLIENT_BYTES_PER_SECOND);
  }

  public AuditSettings at(Path otherFile, long otherRotateBytes) {
    return new AuditSettings(
        otherFile, otherRotateBytes, keepFiles, keepFor, signingKey, clientBytesPerSecond);
  }
}
