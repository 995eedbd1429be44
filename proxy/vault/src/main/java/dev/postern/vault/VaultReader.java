package dev.postern.vault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.core.policy.SecretRef;
import dev.postern.engine.secret.FetchedSecret;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretParser;
import dev.postern.engine.secret.SecretUnavailable;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a secret from a KV engine of either version, given the path of {@code vault kv get}, or
 * from any other engine as a dynamic secret. Its methods block.
 */
final class VaultReader {
  private static final Set<String> KV_ENGINES = Set.of("kv", "generic", "cubbyhole");
  private static final Set<String> OWN_ENGINES = Set.of("system", "ns_system", "token", "ns_token");

  private record Location(String apiPath, boolean versioned, boolean dynamic) {}

  private final VaultApi api;
  private final VaultLogin login;
  private final Leases leases;
  private final long grace;
  private final MonotonicClock time;

  VaultReader(VaultApi api, VaultLogin login, Leases leases, Duration grace, MonotonicClock time) {
    this.api = api;
    this.login = login;
    this.leases = leases;
    this.grace = grace.toNanos();
    this.time = time;
  }

  /** {@code owner} is the client that the value is for; null if all clients share the value. */
  FetchedSecret renewOrRead(
      @Nullable FetchedSecret held, SecretRef.VaultPath ref, @Nullable String owner)
      throws SecretUnavailable {
    if (held != null && held.lease() instanceof VaultLease current && leases.renew(current)) {
      return held;
    }
    Location location = locate(clean(ref.path()));
    if (ref.post() && !location.dynamic()) {
      throw SecretUnavailable.withdrawn(
          "a POST would overwrite a KV secret; remove method and parameters");
    }
    if (location.dynamic() && owner == null) {
      throw notShared();
    }
    String path = location.apiPath();
    long asked = time.now();
    VaultLogin.Reply reply =
        login.call(
            token ->
                ref.post()
                    ? api.write(path, Map.copyOf(ref.parameters()), token)
                    : api.read(path, token));
    VaultApi.Answer answer = reply.answer();
    if (!answer.isSuccess()) {
      throw answer.refusal(path);
    }
    VaultLease lease = lease(reply, path, asked);
    JsonNode fields = location.versioned() ? answer.data().path("data") : answer.data();
    if (lease == null) {
      FetchedSecret read = usable(fields, ref);
      long endsAt = Math.min(read.endsAt(), endOf(answer, location, asked));
      return new FetchedSecret(read.value(), null, endsAt, grace);
    }
    leases.add(lease, owner);
    try {
      if (owner == null) {
        throw notShared();
      }
      return new FetchedSecret(usable(fields, ref).value(), lease, MonotonicClock.NEVER, 0);
    } catch (SecretUnavailable e) {
      lease.revokeAfter(0);
      throw e.kind() == SecretUnavailable.Kind.WITHDRAWN
          ? new SecretUnavailable(SecretUnavailable.Kind.WASTED, e.why())
          : e;
    }
  }

  /** Rewrites one field of a KV secret, and keeps the others. False for any other engine. */
  boolean replace(SecretRef.VaultPath ref, Set<Secret> spent, Secret next)
      throws SecretUnavailable {
    Location location = locate(clean(ref.path()));
    if (location.dynamic()) {
      return false;
    }
    String path = location.apiPath();
    VaultApi.Answer stored = login.call(token -> api.read(path, token)).answer();
    if (!stored.isSuccess()) {
      throw stored.refusal(path);
    }
    JsonNode old = location.versioned() ? stored.data().path("data") : stored.data();
    if (!spent.contains(usable(old, ref).value().value())) {
      return true;
    }
    Map<String, Object> fields = new HashMap<>();
    old.properties().forEach(field -> fields.put(field.getKey(), field.getValue()));
    fields.put(requireNonNull(ref.field()), new String(next.reveal(), UTF_8));
    // Check-and-set, so that an edit since the read is not lost.
    Map<String, Object> body =
        location.versioned()
            ? Map.of(
                "data", fields, "options", Map.of("cas", stored.data().at("/metadata/version")))
            : fields;
    VaultApi.Answer written = login.call(token -> api.write(path, body, token)).answer();
    if (written.status() == 403) {
      throw new SecretUnavailable("Vault answered 403: the token may not update " + path);
    }
    if (!written.isSuccess()) {
      throw written.refusal(path);
    }
    return true;
  }

  JsonNode write(String typed, Map<String, Object> body) throws SecretUnavailable {
    String path = clean(typed);
    VaultApi.Answer answer = login.call(token -> api.write(path, body, token)).answer();
    if (!answer.isSuccess()) {
      throw answer.refusal(path);
    }
    return answer.data();
  }

  private @Nullable VaultLease lease(VaultLogin.Reply reply, String path, long asked) {
    JsonNode body = reply.answer().body();
    String id = body.path("lease_id").asText("");
    if (id.isEmpty()) {
      return null;
    }
    long life = VaultApi.ttlNanos(Math.max(1, body.path("lease_duration").asLong()));
    return new VaultLease(
        leases, id, path, reply.token(), asked, life, body.path("renewable").asBoolean());
  }

  /**
   * The end that a value with no lease states for itself, such as a static role's next rotation.
   */
  private static long endOf(VaultApi.Answer answer, Location location, long asked)
      throws SecretUnavailable {
    JsonNode data = answer.data();
    LongStream.Builder lives = LongStream.builder();
    long duration = answer.body().path("lease_duration").asLong();
    // KV version 1 gives its mount's default here, unless the secret has a ttl key.
    if (duration > 0 && (location.dynamic() || data.has("ttl"))) {
      lives.add(duration);
    }
    if (location.dynamic()) {
      Stream.of(data.path("ttl"), data.path("token_ttl"))
          .filter(JsonNode::isNumber)
          .forEach(ttl -> lives.add(ttl.asLong()));
      if (data.path("expiration").asLong() > 0) {
        long life = data.path("expiration").asLong() - Instant.now().getEpochSecond();
        if (life <= 0) {
          throw new SecretUnavailable("the value has expired");
        }
        lives.add(life);
      }
    }
    // A second early, since Vault rounds, and the request has yet to reach its origin.
    return lives
        .build()
        .map(life -> asked + VaultApi.ttlNanos(life - 1))
        .min()
        .orElse(MonotonicClock.NEVER);
  }

  private static SecretUnavailable notShared() {
    return new SecretUnavailable(SecretUnavailable.Kind.NOT_SHARED, "each client needs its own");
  }

  private static String clean(String typed) throws SecretUnavailable {
    String path = typed.replaceAll("^/+|/+$", "");
    for (String segment : path.split("/", -1)) {
      if (segment.isEmpty() || segment.equals(".") || segment.equals("..")) {
        throw new SecretUnavailable("the path has an empty, . or .. segment");
      }
    }
    if (path.indexOf('%') >= 0) {
      throw new SecretUnavailable("the path holds a %; write it without escapes");
    }
    return path;
  }

  /**
   * Looks up the mount before every read, so a mount that is moved or upgraded needs no restart.
   * Any token with a right under the mount may ask.
   */
  private Location locate(String path) throws SecretUnavailable {
    if (path.startsWith("auth/") || path.startsWith("sys/")) {
      // These would hand out Postern's own token, or act on Vault itself.
      throw SecretUnavailable.withdrawn("the path is not in a secrets engine");
    }
    VaultApi.Answer mount =
        login.call(token -> api.read("sys/internal/ui/mounts/" + path, token)).answer();
    if (mount.status() != 200) {
      throw mount.refusal(path);
    }
    String engine = mount.data().path("type").asText();
    if (engine.isEmpty()) {
      throw new SecretUnavailable("Vault did not say which engine is mounted there");
    }
    if (mount.data().path("path").asText().startsWith("auth/")
        || mount.data().path("accessor").asText().startsWith("auth_")
        || OWN_ENGINES.contains(engine)) {
      // An auth/ or sys/ path again, behind a namespace's prefix.
      throw SecretUnavailable.withdrawn("the path is not in a secrets engine");
    }
    if (!KV_ENGINES.contains(engine)) {
      return new Location(path, false, true);
    }
    if (!mount.data().path("options").path("version").asText().equals("2")) {
      return new Location(path, false, false);
    }
    String prefix = mount.data().path("path").asText();
    // A child namespace's mount is given from the root, but the path starts in Postern's namespace.
    while (!path.startsWith(prefix) && prefix.contains("/")) {
      prefix = prefix.substring(prefix.indexOf('/') + 1);
    }
    if (!prefix.endsWith("/")) {
      throw SecretUnavailable.withdrawn("the path names no secret inside its mount");
    }
    return new Location(prefix + "data/" + path.substring(prefix.length()), true, false);
  }

  /** Vault has answered, so a bad value is no outage: the cached value is out of date. */
  private FetchedSecret usable(JsonNode fields, SecretRef.VaultPath ref) throws SecretUnavailable {
    String field = ref.field();
    if (field != null && !fields.hasNonNull(field)) {
      throw SecretUnavailable.withdrawn("the secret has no such field");
    }
    try {
      return field == null
          ? SecretParser.fromObject(fields, ref.shape(), time)
          : SecretParser.fromText(SecretParser.textOf(fields.get(field)), ref.shape(), time);
    } catch (SecretUnavailable e) {
      throw SecretUnavailable.withdrawn(e.why());
    }
  }
}
