package dev.postern.kubernetes.injector;

import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.sidecar.SidecarSettings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The operator's file for the injector.
 *
 * @param caCert the node proxies' CA, without its key
 */
public record InjectorSettings(
    InetSocketAddress listen,
    InetSocketAddress admin,
    Path tlsCert,
    Path tlsKey,
    Path policy,
    @Nullable String basePolicy,
    Path caCert,
    DefaultPolicies defaultPolicies,
    ProxyService proxy,
    SidecarSettings sidecar) {}
