package dev.postern.app.cli;

import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.ExecRun;
import dev.postern.engine.audit.AuditLog;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * How the proxy of {@code exec} differs: one listener, no admin port, and no reloads until asked.
 *
 * @param socket null for a free loopback port
 */
record ExecSession(
    ExecRun run, @Nullable Path socket, ClientAuthenticator caller, AuditLog audit) {}
