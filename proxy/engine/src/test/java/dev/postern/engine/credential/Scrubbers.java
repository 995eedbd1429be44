package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Host;
import dev.postern.core.policy.Policies;
import dev.postern.core.policy.Rule;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.Secret;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Arrays;
import java.util.List;

/** Makes the scrubbers of a host whose credential goes as the Basic password of "user". */
public final class Scrubbers {
  static final Rule RULE = rule("a.test");

  private final KnownSecrets known = new KnownSecrets(Long.MAX_VALUE, false);
  private List<KnownSecrets.Value> values;

  public Scrubbers(String... secrets) {
    values = Arrays.stream(secrets).map(secret -> value(RULE, secret)).toList();
  }

  Scrubbers rotatedTo(String secret) {
    values = List.of(value(RULE, secret));
    return this;
  }

  public Scrubber of(HttpHeaders request, Runnable onEcho) {
    return new Scrubber(
        new WatchedSecrets(known, host(RULE), values, null),
        new RequestHead("GET", "/", null, request, -1, true, false),
        Scrubber.Purpose.MASKING,
        onEcho);
  }

  /** For a client that decodes what it is sent. */
  public Scrubber ofOrdinaryRequest() {
    return of(fields("Accept-Encoding", "gzip, deflate"), () -> {});
  }

  static HttpHeaders fields(String... namesAndValues) {
    HttpHeaders fields = new DefaultHttpHeaders();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      fields.add(namesAndValues[i], namesAndValues[i + 1]);
    }
    return fields;
  }

  static KnownSecrets.Value value(Rule rule, String secret) {
    return new KnownSecrets.Value(rule, Secret.of(secret.getBytes(UTF_8)));
  }

  static Host host(Rule rule) {
    return rule.selector().host().host();
  }

  static Rule rule(String host) {
    try {
      return Policies.policy(
              "allow: {host: %s, credential: key}\ncredentials: {key: {fromEnv: KEY, inject: {basic: user}}}"
                  .formatted(host))
          .allowRules()
          .get(0);
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }
}
