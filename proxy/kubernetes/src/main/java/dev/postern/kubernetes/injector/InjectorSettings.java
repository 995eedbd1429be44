package dev.postern.kubernetes.injector;

import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.sidecar.SidecarSettings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operator's file for the injector.
 *
 * @param policy a file or a folder
 * @param policyConfigMap holds policies, as a folder would
 * @param caCerts the CAs that node proxies may sign with, without their keys
 */
public record InjectorSettings(
    InetSocketAddress listen,
    InetSocketAddress admin,
    Path tlsCert,
    Path tlsKey,
    @Nullable Path policy,
    @Nullable ResourceQuery policyConfigMap,
    @Nullable String basePolicy,
    List<Path> caCerts,
    DefaultPolicies defaultPolicies,
    ProxyService proxy,
    SidecarSettings sidecar) {}
