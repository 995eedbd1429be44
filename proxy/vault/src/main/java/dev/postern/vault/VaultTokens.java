package dev.postern.vault;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.CharMatcher;
import dev.postern.engine.secret.FileStore;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.vault.VaultApi.Answer;
import dev.postern.vault.VaultToken.Life;
import dev.postern.vault.VaultToken.Lookup;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The blocking calls that get, renew and revoke a token. {@link VaultLogin} decides when. */
final class VaultTokens {
  private static final String LOOKUP = "auth/token/lookup-self";

  private final VaultApi api;
  private final VaultAuth auth;
  private final RefusedLogins refused;
  private final MonotonicClock time;
  private volatile @Nullable SecretUnavailable loginIsFutile;

  VaultTokens(VaultApi api, VaultAuth auth, RefusedLogins refused, MonotonicClock time) {
    this.api = api;
    this.auth = auth;
    this.refused = refused;
    this.time = time;
  }

  /** Whether Postern makes its own tokens. Postern never revokes a token that it was given. */
  boolean logsIn() {
    return auth instanceof VaultAuth.AppRole || auth instanceof VaultAuth.Kubernetes;
  }

  /** Whether Postern was handed a token, whose TTL runs down even while unused. */
  boolean isGiven() {
    return auth instanceof VaultAuth.Token || auth instanceof VaultAuth.TokenFile;
  }

  /** Files are read each time, since Vault Agent and the kubelet rewrite them. */
  VaultToken obtain() throws SecretUnavailable {
    if (auth instanceof VaultAuth.Token token) {
      return inspect(token.value());
    }
    if (auth instanceof VaultAuth.TokenFile file) {
      return inspect(readToken(file.path()));
    }
    SecretUnavailable futile = loginIsFutile;
    if (futile != null) {
      throw futile;
    }
    long asked = time.now();
    if (auth instanceof VaultAuth.AppRole role) {
      String path = "auth/" + role.mount() + "/login";
      String roleId = text(role.roleIdFile());
      String secretId = text(role.secretIdFile());
      Map<String, Object> proof = Map.of("role_id", roleId, "secret_id", secretId);
      Answer answer = refused.attempt(path, roleId, secretId, () -> api.write(path, proof, null));
      return granted(answer, path, asked);
    }
    if (auth instanceof VaultAuth.Kubernetes pod) {
      String path = "auth/" + pod.mount() + "/login";
      Map<String, Object> proof = Map.of("role", pod.role(), "jwt", text(pod.tokenFile()));
      return granted(api.write(path, proof, null), path, asked);
    }
    VaultToken added = inspect(null);
    if (!added.isInspectable()) {
      throw SecretUnavailable.withdrawn("the address adds no token, and VAULT_TOKEN is not set");
    }
    return added;
  }

  /** Whether the token file now holds another token. */
  boolean isOutdated(VaultToken token) {
    try {
      return auth instanceof VaultAuth.TokenFile file && !read(file.path()).equals(token.value());
    } catch (SecretUnavailable halfWritten) {
      return false;
    }
  }

  boolean isRevoked(VaultToken token) throws SecretUnavailable {
    return token.isInspectable() && token.takeUse() && lookUp(token.value()).status() == 403;
  }

  /** Returns whether Vault granted the usual TTL; if not, the token must be replaced. */
  boolean renew(VaultToken token) throws SecretUnavailable {
    if (!token.takeUse()) {
      return false;
    }
    long asked = time.now();
    Answer answer = api.write("auth/token/renew-self", Map.of(), token.value());
    if (answer.isOutage()) {
      throw answer.refusal("auth/token/renew-self");
    }
    if (answer.status() != 200) {
      if (isRevoked(token)) {
        token.end();
      }
      return false;
    }
    long granted = VaultApi.ttlNanos(answer.body().path("auth").path("lease_duration").asLong());
    long usual = token.life().usual();
    boolean whole = !VaultApi.ttlShrank(granted, usual);
    token.live(
        whole ? Life.of(asked, granted, usual, true) : new Life(0, asked + granted, usual, false));
    return whole;
  }

  void revoke(VaultToken token) throws SecretUnavailable {
    token.end();
    api.write("auth/token/revoke-self", Map.of(), token.value());
  }

  private VaultToken granted(Answer answer, String path, long asked) throws SecretUnavailable {
    if (answer.isOutage()) {
      throw answer.refusal(path);
    }
    JsonNode granted = answer.body().path("auth");
    String value = granted.path("client_token").asText("");
    if (value.isEmpty()) {
      throw SecretUnavailable.withdrawn(
          "Vault answered %d to the login at %s; check vault.auth and the role"
              .formatted(answer.status(), path));
    }
    Secret secret = Secret.of(value.getBytes(UTF_8));
    long ttl = VaultApi.ttlNanos(granted.path("lease_duration").asLong());
    Life life =
        ttl == 0
            ? Life.endless(MonotonicClock.NEVER)
            : Life.of(asked, ttl, ttl, granted.path("renewable").asBoolean());
    long uses = usesLeft(granted);
    if (uses == 1) {
      throw SecretUnavailable.withdrawn(
          "the role's tokens end at their first use; raise token_num_uses");
    }
    if (uses == 2) {
      // A lookup would take the one use that Postern may spend.
      return new VaultToken(secret, null, uses, life);
    }
    VaultToken token = new VaultToken(secret, firstLookup(secret), uses - 1, life);
    if (token.isAutoAuth()) {
      // A revoke-self would revoke the proxy's token, so each further login would be left behind.
      SecretUnavailable forced =
          SecretUnavailable.withdrawn(
              "the address is a Vault Proxy that forces its own token on calls; remove vault.auth and restart");
      loginIsFutile = forced;
      throw forced;
    }
    return token;
  }

  /** The token is kept even if this lookup fails, or nobody would revoke it. */
  private @Nullable Lookup firstLookup(Secret token) {
    try {
      Answer answer = lookUp(token);
      return answer.status() == 200 ? lookup(answer.data()) : null;
    } catch (SecretUnavailable outage) {
      return null;
    }
  }

  /** Vault Proxy takes the id out of a lookup of its own token. */
  private static Lookup lookup(JsonNode data) {
    return new Lookup(data.path("issue_time").asText(), data.has("issue_time") && !data.has("id"));
  }

  /** Vault writes no limit as 0, and none left as -1. */
  private static long usesLeft(JsonNode token) {
    long uses = token.path("num_uses").asLong();
    return uses == 0 ? VaultToken.UNLIMITED_USES : uses;
  }

  private VaultToken inspect(@Nullable Secret value) throws SecretUnavailable {
    long asked = time.now();
    Answer answer = lookUp(value);
    if (answer.status() != 200) {
      // A token that may not look itself up may still read secrets.
      return new VaultToken(
          value, null, VaultToken.UNLIMITED_USES, Life.endless(asked + MonotonicClock.MINUTE));
    }
    JsonNode data = answer.data();
    Lookup lookup = lookup(data);
    long left = VaultApi.ttlNanos(data.path("ttl").asLong());
    if (left == 0 && !data.hasNonNull("expire_time")) {
      return new VaultToken(value, lookup, usesLeft(data), Life.endless(MonotonicClock.NEVER));
    }
    long usual = VaultApi.ttlNanos(data.path("creation_ttl").asLong());
    boolean renewable = data.path("renewable").asBoolean() && !lookup.autoAuth();
    return new VaultToken(value, lookup, usesLeft(data), Life.of(asked, left, usual, renewable));
  }

  private Answer lookUp(@Nullable Secret token) throws SecretUnavailable {
    Answer answer = api.read(LOOKUP, token);
    if (answer.isOutage()) {
      throw answer.refusal(LOOKUP);
    }
    return answer;
  }

  private static String text(Path file) throws SecretUnavailable {
    return new String(read(file).reveal(), UTF_8);
  }

  private static Secret readToken(Path file) throws SecretUnavailable {
    Secret token = read(file);
    if (!CharMatcher.inRange('!', '~').matchesAllOf(new String(token.reveal(), UTF_8))) {
      throw new SecretUnavailable(
          "cannot log in to Vault with " + file + ": it holds a space or a non-ASCII character");
    }
    return token;
  }

  private static Secret read(Path file) throws SecretUnavailable {
    try {
      return FileStore.read(file);
    } catch (SecretUnavailable e) {
      throw new SecretUnavailable("cannot log in to Vault with " + file + ": " + e.why());
    }
  }
}
