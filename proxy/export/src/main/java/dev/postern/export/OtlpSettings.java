package dev.postern.export;

import dev.postern.core.net.Authority;
import dev.postern.core.policy.SecretRef;
import java.net.URI;
import org.jspecify.annotations.Nullable;

/**
 * Where the audit log is exported to.
 *
 * @param endpoint the whole URL of OTLP over HTTP
 * @param server the endpoint's host and port
 * @param authorization the value of that header
 */
public record OtlpSettings(URI endpoint, Authority server, @Nullable SecretRef authorization) {}
