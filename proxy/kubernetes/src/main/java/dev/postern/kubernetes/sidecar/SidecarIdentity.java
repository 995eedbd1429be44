package dev.postern.kubernetes.sidecar;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.Evidence;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.KubeJson;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A sidecar has one client, its own Pod. Its template's entry in a mounted file is kept current.
 */
public final class SidecarIdentity implements ClientAuthenticator, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SidecarIdentity.class);

  private final Path file;
  private final String namespace;
  private final String pod;
  private final String uid;
  private final @Nullable String sandbox;
  private final String template;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          new DefaultThreadFactory("template-watcher", true));
  private volatile @Nullable Client client;
  private volatile Runnable onChange = () -> {};

  private SidecarIdentity(Path file, Map<String, String> environment) throws Misconfigured {
    this.file = file;
    namespace = require(environment, "POSTERN_NAMESPACE");
    pod = require(environment, "POSTERN_POD_NAME");
    uid = require(environment, "POSTERN_POD_UID");
    sandbox = environment.get("POSTERN_SANDBOX");
    template = require(environment, "POSTERN_TEMPLATE");
  }

  public static SidecarIdentity start(Path templates, Map<String, String> environment)
      throws Misconfigured {
    SidecarIdentity identity = new SidecarIdentity(templates, environment);
    try {
      identity.client = identity.read();
    } catch (IOException e) {
      throw new Misconfigured(templates + ": cannot be read as JSON", e);
    }
    identity.timer.scheduleWithFixedDelay(identity::poll, 1, 1, TimeUnit.SECONDS);
    return identity;
  }

  public void onChange(Runnable action) {
    onChange = action;
  }

  @Override
  public CompletableFuture<Client> authenticate(Evidence evidence) {
    Client known = client;
    if (known == null || !evidence.source().isLoopbackAddress()) {
      return CompletableFuture.failedFuture(
          new Refused(Reason.UNKNOWN_CLIENT, "No policy applies to this sandbox's template."));
    }
    return CompletableFuture.completedFuture(known);
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }

  private void poll() {
    Client now = null;
    try {
      now = read();
    } catch (IOException e) {
      if (client != null) {
        LOG.error("{} cannot be read as JSON, so every request is refused", file);
      }
    }
    if (!Objects.equals(now, client)) {
      client = now;
      onChange.run();
    }
  }

  private @Nullable Client read() throws IOException {
    JsonNode entry = KubeJson.JSON.readTree(file.toFile()).path(template);
    if (!entry.path("policy").isTextual()) {
      return null;
    }
    List<String> hosts = new ArrayList<>();
    entry.path("allow").forEach(host -> hosts.add(host.asText()));
    return new Client(
        uid,
        namespace + "/" + pod,
        InetAddress.getLoopbackAddress(),
        entry.path("policy").asText(),
        namespace,
        sandbox,
        template,
        null,
        List.copyOf(hosts),
        null);
  }

  private static String require(Map<String, String> environment, String name) throws Misconfigured {
    String value = environment.getOrDefault(name, "");
    if (value.isEmpty()) {
      throw new Misconfigured("sidecar: " + name + " is not set; the injector sets it");
    }
    return value;
  }
}
