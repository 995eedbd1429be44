package dev.postern.vault;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.google.common.net.InetAddresses;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.ObjLongConsumer;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Blocking calls to Vault's HTTP API. No library's message gets out: it may quote a body. */
final class VaultApi {
  /** Enough for a node's sandboxes to start, or stop, together against a distant Vault. */
  static final int CONCURRENT_CALLS = 64;

  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final Set<Integer> REDIRECTS = Set.of(301, 302, 307);

  /** Pauses between tries at a standby that has not yet seen a new token, and so answers 412. */
  private static final List<Integer> CATCH_UP_MILLIS = List.of(50, 100, 250, 500, 1000, 2000);

  private static final ObjectMapper JSON = new ObjectMapper();

  /** Vault's status, and the body of a 200. */
  record Answer(int status, JsonNode body) {
    JsonNode data() {
      return body.path("data");
    }

    boolean isSuccess() {
      return status == 200 || status == 204;
    }

    /** Whether Vault failed to decide, as opposed to deciding against. */
    boolean isOutage() {
      return !isSuccess() && status != 400 && status != 403 && status != 404 && status != 405;
    }

    SecretUnavailable refusal(String path) {
      String meaning =
          switch (status) {
            case 400 -> "it rejects the request to " + path + "; check the role and the parameters";
            case 403 ->
                "the token has expired or may not read " + path + ", or nothing is mounted there";
            case 404 ->
                path.contains("/data/data/")
                    ? "there is no secret at " + path + "; leave data/ out, as for vault kv get"
                    : "there is no secret at " + path;
            case 405 -> path + " does not take this method";
            case 301, 302, 307 -> "only one redirect is followed; use the active node's address";
            case 412 -> "this node is behind the active one";
            case 429 -> "it is limiting requests";
            case 503 -> "it is sealed or not ready";
            default -> "see its log";
          };
      String why = "Vault answered " + status + ": " + meaning;
      return status == 403 || status == 404
          ? SecretUnavailable.withdrawn(why)
          : new SecretUnavailable(why);
    }

    @Override
    public String toString() {
      return "Answer[" + status + "]";
    }
  }

  private final VaultSettings settings;
  private final ObjLongConsumer<String> onCall;
  private HttpClient http;
  private List<Long> tlsFileTimes;

  /** {@code onCall} gets each call's result, and its time in nanoseconds. */
  VaultApi(VaultSettings settings, ObjLongConsumer<String> onCall) throws Misconfigured {
    this.onCall = onCall;
    this.settings = settings;
    this.tlsFileTimes = VaultTls.modificationTimes(settings);
    this.http = newClient(settings);
  }

  /** A TTL from Vault, capped at ten years so that no sum overflows. */
  static long ttlNanos(long seconds) {
    return Math.max(0, Math.min(seconds, Duration.ofDays(3650).toSeconds()))
        * MonotonicClock.SECOND;
  }

  /** Vault reveals a maximum TTL only by granting less than before. */
  static boolean ttlShrank(long granted, long usual) {
    return granted < usual - usual / 10;
  }

  /** GET of a whole API path, the part after {@code /v1/}. */
  Answer read(String path, @Nullable Secret token) throws SecretUnavailable {
    return call(request(path, token).GET());
  }

  /** POST of strings, numbers and booleans. */
  Answer write(String path, Map<String, Object> body, @Nullable Secret token)
      throws SecretUnavailable {
    return call(
        request(path, token)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(JSON.valueToTree(body).toString())));
  }

  private HttpRequest.Builder request(String path, @Nullable Secret token) {
    String encoded = URLEncoder.encode(path, UTF_8).replace("+", "%20").replace("%2F", "/");
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(settings.address() + "/v1/" + encoded))
            .timeout(TIMEOUT)
            .header("X-Vault-Request", "true")
            // Vault Proxy answers an identical request from its cache. That would give two clients
            // one lease, and bring back leases and tokens that Postern has revoked.
            .header("Postern-Call", UUID.randomUUID().toString());
    if (token != null) {
      request.header("X-Vault-Token", new String(token.reveal(), US_ASCII));
    }
    if (settings.namespace() != null) {
      request.header("X-Vault-Namespace", settings.namespace());
    }
    return request;
  }

  private Answer call(HttpRequest.Builder request) throws SecretUnavailable {
    long start = System.nanoTime();
    String result = "failed";
    try {
      HttpResponse<byte[]> response = sendUntilCaughtUp(request.build());
      String location = response.headers().firstValue("Location").orElse(null);
      if (location != null && REDIRECTS.contains(response.statusCode())) {
        response = sendUntilCaughtUp(request.uri(redirectTarget(response.uri(), location)).build());
      }
      Answer answer = answer(response);
      result = answer.isSuccess() ? "ok" : answer.isOutage() ? "failed" : "refused";
      return answer;
    } catch (IOException e) {
      throw new SecretUnavailable("Vault at " + settings.address() + " " + describe(e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("Vault at " + settings.address() + " did not answer in time");
    } finally {
      onCall.accept(result, System.nanoTime() - start);
    }
  }

  /** A request that got 412 was not carried out, so even a POST may be repeated. */
  private HttpResponse<byte[]> sendUntilCaughtUp(HttpRequest request)
      throws IOException, InterruptedException {
    for (int tries = 0; ; tries++) {
      HttpResponse<byte[]> response =
          client().send(request, HttpResponse.BodyHandlers.ofByteArray());
      if (response.statusCode() != 412 || tries == CATCH_UP_MILLIS.size()) {
        return response;
      }
      Thread.sleep(CATCH_UP_MILLIS.get(tries));
    }
  }

  /** A redirect never puts the token on a network in the clear, unless the address already does. */
  static URI redirectTarget(URI from, String location) throws SecretUnavailable {
    URI target;
    try {
      target = from.resolve(location);
    } catch (IllegalArgumentException e) {
      throw new SecretUnavailable("Vault redirects to something that is not a URL");
    }
    if (target.getHost() != null
        && ("https".equals(target.getScheme())
            || ("http".equals(target.getScheme())
                && "http".equals(from.getScheme())
                && (isLoopback(target) || !isLoopback(from))))) {
      return target;
    }
    throw new SecretUnavailable(
        "Vault redirects to %s://%s, a downgrade that would expose the token; check its api_addr"
            .formatted(target.getScheme(), target.getHost()));
  }

  private static boolean isLoopback(URI uri) {
    String host = uri.getHost();
    return InetAddresses.isUriInetAddress(host)
        ? InetAddresses.forUriString(host).isLoopbackAddress()
        : host.equalsIgnoreCase("localhost");
  }

  /** Client certificates are short-lived, so replaced files are taken up without a restart. */
  private synchronized HttpClient client() {
    List<Long> times = VaultTls.modificationTimes(settings);
    if (!times.equals(tlsFileTimes)) {
      try {
        http = newClient(settings);
        tlsFileTimes = times;
      } catch (Misconfigured halfWritten) {
        return http;
      }
    }
    return http;
  }

  private static HttpClient newClient(VaultSettings settings) throws Misconfigured {
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .proxy(HttpClient.Builder.NO_PROXY)
        .followRedirects(HttpClient.Redirect.NEVER)
        .connectTimeout(TIMEOUT)
        .sslContext(VaultTls.context(settings))
        .build();
  }

  private static Answer answer(HttpResponse<byte[]> response) throws SecretUnavailable {
    if (response.statusCode() != 200) {
      return new Answer(response.statusCode(), MissingNode.getInstance());
    }
    try {
      return new Answer(200, JSON.readTree(response.body()));
    } catch (IOException e) {
      throw new SecretUnavailable("Vault's answer is not JSON");
    }
  }

  private String describe(IOException failure) {
    Throwable deepest = failure;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof HttpTimeoutException) {
        return "did not answer in time";
      }
      if (cause instanceof SSLException) {
        return "failed the TLS handshake; check its name, vault.caFile or VAULT_CACERT, and"
            + " vault.clientCert or VAULT_CLIENT_CERT";
      }
      if (cause instanceof ConnectException) {
        return "cannot be reached";
      }
      deepest = cause;
    }
    // In TLS 1.3 a server turns a client down after the handshake, and often only the close is
    // seen.
    return "gave no usable answer (%s)%s"
        .formatted(
            deepest.getClass().getSimpleName(),
            "https".equals(settings.address().getScheme())
                ? "; if it asks for a client certificate, check vault.clientCert or VAULT_CLIENT_CERT"
                : "");
  }
}
