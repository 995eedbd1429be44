package dev.postern.app.cli;

import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.policy.PolicySet;
import dev.postern.engine.audit.AuditLog;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * How the proxy of {@code exec} differs: one entrance, no admin port, and policies that stay put.
 *
 * @param socket null for a free loopback port
 */
record ExecSession(
    @Nullable Path socket, ClientAuthenticator caller, PolicySet policies, AuditLog audit) {}
