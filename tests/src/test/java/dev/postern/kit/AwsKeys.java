package dev.postern.kit;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.SignedRequest;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;

/** Made-up temporary keys, and the check of what was signed with them for eu-west-1. */
public record AwsKeys(String id, String secret, String session) {
  public AwsKeys() {
    this(
        "ASIA" + TokenIssuer.random().substring(0, 16).toUpperCase(Locale.ROOT),
        TokenIssuer.random(),
        TokenIssuer.random());
  }

  /** The header of an SDK that has only the placeholder. The scope is {@code REGION/SERVICE}. */
  public static String signedFor(String scope) {
    return "Authorization: AWS4-HMAC-SHA256 Credential=postern-placeholder/20270101/%s/aws4_request, SignedHeaders=host, Signature=%s"
        .formatted(scope, "0".repeat(64));
  }

  /** As a {@code credential_process} prints them. */
  public Path file(Lab lab) {
    return lab.file(
        "keys.json",
        """
        {"Version": 1, "AccessKeyId": "%s", "SecretAccessKey": "%s", "SessionToken": "%s",
         "Expiration": "2099-01-01T00:00:00+00:00"}
        """
            .formatted(id, secret, session));
  }

  /** The signature that AWS's public signer makes for the request that arrived. */
  public void assertSigned(Head arrived, String service, String body) {
    Instant time =
        Instant.from(
            DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX").parse(arrived.header("X-Amz-Date")));
    SdkHttpRequest.Builder request =
        SdkHttpRequest.builder()
            .uri(URI.create("https://" + arrived.authority() + arrived.target()))
            .method(SdkHttpMethod.valueOf(arrived.method()));
    arrived.headerNames().stream()
        .filter(name -> name.matches("content-type|x-amz-(?!content-sha256|date|security).*"))
        .forEach(name -> request.putHeader(name, arrived.header(name)));
    SignedRequest expected =
        AwsV4HttpSigner.create()
            .sign(
                signing ->
                    signing
                        .identity(AwsSessionCredentialsIdentity.create(id, secret, session))
                        .request(request.build())
                        .payload(ContentStreamProvider.fromUtf8String(body))
                        .putProperty(AwsV4HttpSigner.REGION_NAME, "eu-west-1")
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, service)
                        .putProperty(HttpSigner.SIGNING_CLOCK, Clock.fixed(time, ZoneOffset.UTC)));
    assertThat(arrived.all("Authorization"))
        .isEqualTo(expected.request().matchingHeaders("Authorization"));
    assertThat(arrived.all("X-Amz-Security-Token")).containsExactly(session);
  }
}
