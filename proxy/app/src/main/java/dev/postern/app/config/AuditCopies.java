package dev.postern.app.config;

import dev.postern.export.OtlpSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Where the audit log goes beside {@code audit.file}, or in place of it.
 *
 * @param folder holds a log for each proxy that runs at the same time
 * @param stdout whether the file is repeated there
 */
public record AuditCopies(@Nullable Path folder, boolean stdout, @Nullable OtlpSettings otlp) {}
