package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.aws.SigV4Scheme;
import dev.postern.core.net.RequestPath;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Policies;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.CredentialScheme;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Input: a request to AWS. Its body is all that follows the head. */
public final class Sigv4Target {
  private static final String SECRET = "the-secret-key-0123456789";
  private static final Credential CREDENTIAL = credential();
  private static final SecretFields KEYS =
      new SecretFields(
          Map.of(
              "access_key",
              Secret.of("REALID".getBytes(UTF_8)),
              "secret_key",
              Secret.of(SECRET.getBytes(UTF_8))),
          List.of());
  private static final Pattern SIGNED =
      Pattern.compile(
          "AWS4-HMAC-SHA256 Credential=REALID/\\d{8}/eu-west-1/(s3|sts|bedrock)/aws4_request, SignedHeaders=\\S+, Signature=[0-9a-f]{64}");
  private static final Pattern SIGNATURE = Pattern.compile("(?<=-signature[=:])\\p{XDigit}{64}");
  private static final Set<String> HARMLESS_STS =
      Set.of("GetCallerIdentity", "GetAccessKeyInfo", "DecodeAuthorizationMessage");

  private record Signed(RequestHead head, @Nullable BodyFilter chunks) {}

  private Sigv4Target() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String[] parts = new String(input, ISO_8859_1).split("\r\n\r\n", 2);
    HttpRequest request = parts.length < 2 ? null : Requests.head(parts[0] + "\r\n\r\n");
    if (request == null
        || !request.uri().startsWith("/")
        || orNull(() -> RequestPath.parse(request.uri())) == null) {
      return;
    }
    String body = parts[1];
    Signed signed = orNull(() -> sign(request, body));
    if (signed == null) {
      return;
    }
    Matcher scope =
        SIGNED.matcher(String.join("\n", signed.head().headers().getAll("Authorization")));
    check(scope.matches(), "there is one signature, for a scope that the policy lists");
    check(
        body.contains(SECRET)
            || parts[0].contains(SECRET)
            || !signed.head().toString().contains(SECRET),
        "the secret key stays");
    same(
        signed.head().target().split("\\?", 2)[0],
        request.uri().split("\\?", 2)[0],
        "the path stays");
    if (scope.group(1).equals("sts")) {
      for (String form : List.of(signed.head().target(), "?" + body)) {
        check(HARMLESS_STS.containsAll(actionsIn(form)), "no call that gives a key is signed");
      }
    }
    if (signed.chunks() != null) {
      String whole = unsigned(Filters.through(signed.chunks(), body, body.length()));
      check(whole == null || whole.equals(unsigned(body)), "only the chunks' signatures change");
      BodyFilter again = orNull(() -> sign(request, body)).chunks();
      same(
          unsigned(Filters.through(again, body, 1 + body.length() / 50)),
          whole,
          "any split gives the same");
    }
  }

  /** Null if the request goes with a signature of its own. */
  private static @Nullable Signed sign(HttpRequest request, String body) throws Refused {
    RequestHead head = Requests.asHead(request, body.length());
    head.headers().set("Host", "aws.test");
    PendingCredential pending =
        new SigV4Scheme()
            .prepare(new CredentialScheme.Allowed(CREDENTIAL, null, null, head, List.of()));
    if (pending == null) {
      return null;
    }
    if (pending.needsBody()) {
      pending.readBody(Unpooled.wrappedBuffer(body.getBytes(ISO_8859_1)));
    }
    return new Signed(pending.attach(head, KEYS), pending.uploadFilter());
  }

  private static List<String> actionsIn(String target) {
    try {
      return new QueryStringDecoder(target)
          .parameters().getOrDefault("Action", List.of()).stream().map(String::strip).toList();
    } catch (IllegalArgumentException refusedByTheServer) {
      return List.of();
    }
  }

  private static @Nullable String unsigned(@Nullable String chunks) {
    return chunks == null ? null : SIGNATURE.matcher(chunks).replaceAll("");
  }

  private static Credential credential() {
    try {
      return Policies.policy(
              """
              allow: {host: aws.test, credential: aws}
              credentials:
                aws: {file: /keys.json, inject: {sigv4: {services: [s3, sts, bedrock], regions: [eu-west-1]}}}
              """)
          .allowRules()
          .get(0)
          .credential();
    } catch (Misconfigured e) {
      throw new AssertionError(e);
    }
  }
}
