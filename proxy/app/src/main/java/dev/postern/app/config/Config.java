package dev.postern.app.config;

import dev.postern.control.live.ClientSettings;
import dev.postern.control.service.ControlSettings;
import dev.postern.core.net.Limits;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.server.TlsListenerSettings;
import dev.postern.engine.server.TransparentSettings;
import dev.postern.engine.upstream.UpstreamSettings;
import dev.postern.kubernetes.node.NodeSettings;
import dev.postern.substrate.SubstrateSettings;
import dev.postern.vault.VaultSettings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Every setting, with defaults filled in. No file that it names has been opened yet.
 *
 * @param policy a file or a folder; null for the built-in policy, or for those of a ConfigMap
 * @param basePolicy the name of the policy whose denies hold for every client
 */
public record Config(
    InetSocketAddress listen,
    InetSocketAddress admin,
    @Nullable TlsListenerSettings listenTls,
    @Nullable TlsListenerSettings listenForwarded,
    TransparentSettings transparent,
    @Nullable Path policy,
    @Nullable String basePolicy,
    Path stateDir,
    CaSettings ca,
    @Nullable VaultSettings vault,
    Map<String, List<String>> commands,
    UpstreamSettings upstream,
    AuditSettings audit,
    AuditCopies auditCopies,
    ClientSettings clients,
    ControlSettings control,
    @Nullable NodeSettings kubernetes,
    @Nullable Path sidecarTemplates,
    @Nullable SubstrateSettings substrate,
    Limits limits) {}
