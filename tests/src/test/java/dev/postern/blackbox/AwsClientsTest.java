package dev.postern.blackbox;

import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Command;
import dev.postern.kit.Desk;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Network;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Running;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Tools;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.checksums.DefaultChecksumAlgorithm;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.SignedRequest;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;

/**
 * The AWS CLI and the Java SDK's signer against MinIO, which checks every signature, with keys from
 * Vault's AWS engine. All of them run in a network namespace with only loopback.
 */
class AwsClientsTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String ROOT_ID = "operator";
  static final String ROOT_KEY = TokenIssuer.random();
  static final String S3 = "https://s3.test:9000";
  static final String POLICY =
      """
      allow: {host: "s3.test:9000", private: [127.0.0.0/8], credential: aws, foreign: deny}
      credentials:
        aws:
          vault: {path: aws/creds/agents}
          inject: {sigv4: {services: [s3, sts], regions: [eu-west-1]}}
      """;
  static Network network;
  static Postern postern;

  @BeforeAll
  static void start() throws IOException {
    network = new Network(lab);
    Path certs = lab.folder();
    TestCa.Identity identity = lab.ca().issue("s3.test");
    Files.writeString(certs.resolve("public.crt"), identity.certificatePem());
    Files.writeString(certs.resolve("private.key"), identity.keyPem());
    network
        .command(Tools.require("minio"), "server", "--address", "127.0.0.1:9000")
        .with("--certs-dir", certs, lab.folder())
        .env("MINIO_ROOT_USER", ROOT_ID)
        .env("MINIO_ROOT_PASSWORD", ROOT_KEY)
        .env("MINIO_SITE_REGION", "eu-west-1")
        .env("MINIO_UPDATE", "off")
        .env("MINIO_BROWSER", "off")
        .start()
        .awaitOutput("API: ");
    startVault();
    lab.dns().answers("s3.test", "127.0.0.1");
    postern = withVault(lab.postern(POLICY)).startIn(network);
    assertThat(curl("/chunks", "-X", "PUT")).isEqualTo("200");
  }

  /** MinIO's STS issues the keys. It lacks GetCallerIdentity, which Vault calls first. */
  static void sts(Head request, Exchange exchange) {
    String form = exchange.text();
    String answer =
        form.contains("GetCallerIdentity")
            ? "<GetCallerIdentityResponse><GetCallerIdentityResult/></GetCallerIdentityResponse>"
            : network
                .command("curl", "-q", "-sS", "--resolve", "s3.test:9000:127.0.0.1", S3, "-d", form)
                .with("--cacert", lab.ca().certificateFile(), "-u", ROOT_ID + ":" + ROOT_KEY)
                .with("--aws-sigv4", "aws:amz:eu-west-1:sts")
                .output();
    exchange.respond(200, "Content-Type: text/xml").write(answer).end();
  }

  static void startVault() {
    Origin sts = lab.plainOrigin("sts.test");
    sts.on("/", AwsClientsTest::sts);
    network.serve(sts, "127.0.0.1", 9001);
    network
        .command(Tools.require("vault"), "server", "-dev", "-dev-root-token-id=root")
        .with("-dev-no-store-token")
        .start()
        .awaitOutput("Root Token");
    for (String line :
        List.of(
            "secrets enable aws",
            "write aws/config/root region=eu-west-1 sts_region=eu-west-1 access_key=%s secret_key=%s"
                    .formatted(ROOT_ID, ROOT_KEY)
                + " sts_endpoint=http://127.0.0.1:9001 iam_endpoint=http://127.0.0.1:9001",
            "write aws/roles/agents credential_type=assumed_role"
                + " role_arns=arn:aws:iam::123456789012:role/agents")) {
      withVault(network.command(Tools.require("vault")).with((Object[]) line.split(" "))).output();
    }
  }

  static Setup withVault(Setup setup) {
    return setup.env("VAULT_ADDR", "http://127.0.0.1:8200").env("VAULT_TOKEN", "root");
  }

  static Command withVault(Command command) {
    return command.env("VAULT_ADDR", "http://127.0.0.1:8200").env("VAULT_TOKEN", "root");
  }

  /** The body, if there is one, and then the status. */
  static String curl(String target, Object... more) {
    String signs = "aws:amz:eu-west-1:s3";
    return unsignedCurl(target, "--aws-sigv4", signs, "-u", "postern-placeholder:x")
        .with(more)
        .output();
  }

  static Command unsignedCurl(String target, Object... more) {
    return network
        .command("curl", "-q", "-sS", "-w", "%{http_code}", S3 + target)
        .with("--proxy", "http://127.0.0.1:" + postern.port())
        .with("--cacert", postern.sandbox().caFile())
        .with(more);
  }

  @Test
  void theCliListsGetsAndUploadsInPartsWithNoRealKey() {
    Desk desk = new Desk(lab);
    desk.write("../agent.yaml", Setup.policyFile("agent", POLICY));
    desk.write(
        "../postern.yaml",
        "{version: 1, policy: agent.yaml, upstream: {caFiles: ['%s'], hosts: {s3.test: 127.0.0.1}}}"
            .formatted(lab.ca().certificateFile()));
    String script =
        """
        head -c 200000000 /dev/urandom >big
        aws s3 mb s3://work
        aws s3 cp --no-progress big 's3://work/a b+c/é=(1).bin' --metadata 'note=two  words'
        aws s3 ls --recursive 's3://work/a b+'
        aws s3api head-object --bucket work --key 'a b+c/é=(1).bin' --query ETag
        aws s3 cp 's3://work/a b+c/é=(1).bin' - | cmp - big && echo same
        echo presigned | aws s3 cp - s3://work/small
        curl -sS "$(aws s3 presign s3://work/small)"
        aws s3 rm --recursive s3://work
        aws s3 ls --region us-east-2 || true
        aws sts get-session-token || true
        env | grep ^AWS_
        """;

    Running run =
        withVault(network.command("tool/bin/postern", "exec", "--config", "../postern.yaml"))
            .with("--", "sh", "-ec", script)
            .in(desk.path(""))
            .env("HOME", desk.path(".."))
            .env("LANG", "C.UTF-8")
            .env("PATH", Tools.clients() + ":/usr/bin:/bin")
            .env("AWS_ENDPOINT_URL", S3)
            .env("AWS_EC2_METADATA_DISABLED", true)
            .env("AWS_SECRET_ACCESS_KEY", ROOT_KEY)
            .env("POSTERN_JAVA_OPTS", "-Xmx64m -XX:MaxDirectMemorySize=64m")
            .run();

    assertThat(run.exitStatus()).as(run.stdout() + run.stderr()).isZero();
    assertThat(run.stdout())
        .contains("200000000 a b+c/é=(1).bin", "-24\\\"", "same\n", "\npresigned\n")
        .contains("AWS_SECRET_ACCESS_KEY=postern-placeholder", "AWS_REGION=eu-west-1")
        .doesNotContain(ROOT_KEY);
    assertThat(run.stderr()).contains("is for s3 in us-east-2", "allowNewKeys: [GetSessionToken]");
  }

  @ParameterizedTest
  @CsvSource({
    "true, false, STREAMING-AWS4-HMAC-SHA256-PAYLOAD",
    "true, true, STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER",
    "false, true, STREAMING-UNSIGNED-PAYLOAD-TRAILER"
  })
  void eachChunkedFormArrivesWholeInFixedMemory(boolean signs, boolean trails, String form)
      throws IOException {
    // More than the proxy's heap, and than its direct memory.
    Path content = lab.folder().resolve("content");
    lab.command("head", "-c", 100_000_001, "/dev/urandom").stdoutTo(content).output();
    String target = "/chunks/" + form;
    SignedRequest signed =
        AwsV4HttpSigner.create()
            .sign(
                signing ->
                    signing
                        .identity(AwsCredentialsIdentity.create("postern-placeholder", "x"))
                        .request(
                            SdkHttpRequest.builder()
                                .uri(URI.create(S3 + target))
                                .method(SdkHttpMethod.PUT)
                                .putHeader("Content-Length", "100000001")
                                .build())
                        .payload(() -> unchecked(() -> Files.newInputStream(content)))
                        .putProperty(AwsV4HttpSigner.REGION_NAME, "eu-west-1")
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "s3")
                        .putProperty(AwsV4HttpSigner.CHUNK_ENCODING_ENABLED, true)
                        .putProperty(AwsV4HttpSigner.PAYLOAD_SIGNING_ENABLED, signs)
                        .putProperty(
                            AwsV4HttpSigner.CHECKSUM_ALGORITHM,
                            trails ? DefaultChecksumAlgorithm.CRC32 : null));
    Path body = lab.folder().resolve("body");
    Files.copy(signed.payload().orElseThrow().newStream(), body);
    Command upload = unsignedCurl(target, "-T", body);
    signed
        .request()
        .forEachHeader((name, values) -> upload.with("-H", name + ": " + values.get(0)));

    assertThat(signed.request().matchingHeaders("x-amz-content-sha256")).containsExactly(form);
    assertThat(upload.output()).isEqualTo("200");
    assertThat(curl(target, "-o", body)).isEqualTo("200");
    assertThat(Files.mismatch(content, body)).isEqualTo(-1);
    assertThat(curl(target, "-X", "DELETE")).isEqualTo("204");
    Files.delete(content);
    Files.delete(body);
  }

  @Test
  void aPathAndARangeAreSignedAsTheServerReadsThem() {
    assertThat(curl("/chunks/a=b+c(1)", "-X", "PUT", "-d", "0123456789")).isEqualTo("200");

    assertThat(curl("/chunks/a%3Db%2Bc%281%29", "-r", "2-4")).isEqualTo("234206");
    String version2 = "?AWSAccessKeyId=postern-placeholder&Signature=x&Expires=1";
    assertThat(unsignedCurl("/chunks/a=b+c(1)" + version2).output()).isEqualTo("0123456789200");
    assertThat(curl("/chunks?prefix=a%3Db%2B&list-type=2")).contains("<Key>a=b+c(1)</Key>");
  }

  @ParameterizedTest
  @ValueSource(strings = {"%c3%a9", "a%7Eb", "a%2Fb", "a%3db", "%41"})
  void anEscapeThatIsNotCanonicalIsSignedAsIfItWere(String key) {
    assertThat(curl("/chunks/" + key, "-X", "PUT", "-d", "x")).isEqualTo("200");
  }
}
