package dev.postern.export;

import java.io.IOException;
import java.util.List;

/** Takes lines of the audit log somewhere else. One thread calls it, and may block in it. */
public interface AuditExporter extends AutoCloseable {
  /** Returns once the lines have arrived. After a failure the same lines come again. */
  void export(List<String> lines) throws IOException;

  @Override
  default void close() {}
}
