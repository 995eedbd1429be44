package dev.postern.aws;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretFields;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.internal.signer.CredentialScope;
import software.amazon.awssdk.http.auth.aws.internal.signer.RollingSigner;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4Properties;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4RequestSigner;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4RequestSigningResult;
import software.amazon.awssdk.http.auth.aws.internal.signer.chunkedencoding.SigV4ChunkExtensionProvider;
import software.amazon.awssdk.http.auth.aws.internal.signer.chunkedencoding.SigV4TrailerProvider;
import software.amazon.awssdk.http.auth.aws.internal.signer.chunkedencoding.TrailerProvider;
import software.amazon.awssdk.http.auth.aws.signer.SignerConstant;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;
import software.amazon.awssdk.utils.Pair;

/**
 * One request's signature, from which those of its chunks follow. It uses the classes behind AWS's
 * public signer, which would insist on reading and framing the body itself. They are not a stable
 * API, so the library's version is pinned, and the tests sign against a real server.
 */
final class Signature implements SignedChunks.Signer {
  /** S3 decodes a path and escapes it again, so how a byte was sent does not count. */
  private static final Pattern NOT_PLAIN = Pattern.compile("%(\\p{XDigit}{2})|[^\\w.~/-]");

  private static final Pattern STRAY_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");
  private static final Set<String> METHODS =
      Arrays.stream(SdkHttpMethod.values()).map(Enum::name).collect(Collectors.toSet());

  private final CredentialScope scope;
  private final RollingSigner following;

  private Signature(CredentialScope scope, V4RequestSigningResult signed) {
    this.scope = scope;
    this.following = new RollingSigner(signed.getSigningKey(), signed.getSignature());
  }

  /** Refuses what {@link #addTo} would, before a key is fetched for it. */
  static void requireSignable(RequestHead head) throws Refused {
    if (!METHODS.contains(head.method()) || STRAY_PERCENT.matcher(head.target()).find()) {
      throw unsignable();
    }
  }

  static Signature addTo(RequestHead head, Scope wanted, SecretFields keys) throws Refused {
    HttpHeaders headers = head.headers();
    headers.remove(SignerConstant.X_AMZ_DATE).remove(SignerConstant.X_AMZ_SECURITY_TOKEN);
    CredentialScope scope = new CredentialScope(wanted.region(), wanted.service(), Instant.now());
    V4Properties properties =
        V4Properties.builder()
            .credentials(identity(keys))
            .credentialScope(scope)
            .signingClock(Clock.systemUTC())
            .doubleUrlEncode(!wanted.isS3())
            .normalizePath(!wanted.isS3())
            .build();
    V4RequestSigningResult signed;
    try {
      signed = V4RequestSigner.header(properties).sign(describe(head, wanted));
    } catch (IllegalArgumentException unsignable) {
      throw unsignable();
    }
    for (String name :
        List.of(
            SignerConstant.X_AMZ_DATE,
            SignerConstant.X_AMZ_SECURITY_TOKEN,
            SignerConstant.AUTHORIZATION)) {
      signed
          .getSignedRequest()
          .firstMatchingHeader(name)
          .ifPresent(value -> Injector.set(headers, name, value));
    }
    return new Signature(scope, signed);
  }

  @Override
  public byte[] ofChunk(ByteBuffer data) {
    return new SigV4ChunkExtensionProvider(following, scope).get(data).right();
  }

  @Override
  public byte[] ofTrailers(Map<String, String> trailers) {
    List<TrailerProvider> fields =
        trailers.entrySet().stream()
            .<TrailerProvider>map(one -> () -> Pair.of(one.getKey(), List.of(one.getValue())))
            .toList();
    return new SigV4TrailerProvider(fields, following, scope).get().right().get(0).getBytes(UTF_8);
  }

  private static SdkHttpRequest.Builder describe(RequestHead head, Scope scope) {
    QueryStringDecoder url =
        QueryStringDecoder.builder()
            .semicolonIsNormalChar(true)
            .maxParams(Integer.MAX_VALUE)
            .build(head.target());
    String host = head.headers().get(HttpHeaderNames.HOST);
    SdkHttpRequest.Builder request =
        SdkHttpRequest.builder()
            .method(SdkHttpMethod.valueOf(head.method()))
            .protocol("https")
            .host(host)
            .encodedPath(scope.isS3() ? escaped(url.rawPath()) : url.rawPath())
            .rawQueryParameters(url.parameters())
            .putHeader(SignerConstant.HOST, host);
    for (Map.Entry<String, String> header : head.headers()) {
      if (isSigned(header.getKey())) {
        // Netty has one char for each byte, and the library hashes text as UTF-8.
        request.appendHeader(
            header.getKey(), new String(header.getValue().getBytes(ISO_8859_1), UTF_8));
      }
    }
    return request;
  }

  /** Others need no signature, and Postern may yet change some, such as {@code Range}. */
  private static boolean isSigned(String header) {
    return header.regionMatches(true, 0, "x-amz-", 0, 6)
        || header.equalsIgnoreCase("content-type")
        || header.equalsIgnoreCase("content-md5");
  }

  private static String escaped(String path) {
    return NOT_PLAIN
        .matcher(path)
        .replaceAll(
            found -> {
              byte[] one =
                  found.group(1) == null
                      ? found.group().getBytes(ISO_8859_1)
                      : HexFormat.of().parseHex(found.group(1));
              return one[0] == '/' ? "/" : QueryString.encode(one);
            });
  }

  private static AwsCredentialsIdentity identity(SecretFields keys) {
    String id = text(keys.get("access_key"));
    String secret = text(keys.get("secret_key"));
    return keys.find("session_token")
        .<AwsCredentialsIdentity>map(
            token -> AwsSessionCredentialsIdentity.create(id, secret, text(token)))
        .orElseGet(() -> AwsCredentialsIdentity.create(id, secret));
  }

  private static String text(Secret secret) {
    return new String(secret.reveal(), UTF_8);
  }

  private static Refused unsignable() {
    return Refused.badRequest("The method or the URL cannot be signed. Percent-encode the URL.");
  }
}
