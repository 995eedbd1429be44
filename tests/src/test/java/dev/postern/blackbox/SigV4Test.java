package dev.postern.blackbox;

import static dev.postern.kit.AwsKeys.signedFor;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.AwsKeys;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Site;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Postern signs and what it refuses. {@link AwsClientsTest} has a real server check it. */
class SigV4Test {
  @RegisterExtension static final Lab lab = new Lab();
  static final AwsKeys keys = new AwsKeys();
  static final String FORM = "Content-Type: application/x-www-form-urlencoded";
  static final String SERVICES =
      "s3, sts, iam, ecr, bedrock, codeartifact, lightsail, ssm, iot, lakeformation, deadline, datazone";
  static final Origin aws = lab.origin("aws.test", HTTP_1);
  static final Site unresolved = aws.named("unasked.test");
  static final Path keyFile = keys.file(lab);
  static Postern postern;
  static Sandbox sandbox;

  @BeforeAll
  static void start() {
    postern = lab.postern(policy(SERVICES)).start();
    sandbox = postern.sandbox();
  }

  static String policy(String services) {
    return """
        allow:
          - {%s, credential: aws}
          - {%s, credential: aws, foreign: deny}
        credentials:
          aws:
            file: '%s'
            inject: {sigv4: {services: [%s], regions: [eu-west-1], allowNewKeys: [GetFederationToken]}}
        """
        .formatted(aws.rule(), unresolved.rule(), keyFile, services);
  }

  static Reply post(Site site, String target, String body, String... headers) {
    return sandbox.tunnel(site, HTTP_1).begin("POST", target, headers).write(body).end().reply();
  }

  @Test
  void aBodyWithNoStatedHashIsHeldHashedAndPassedOn() {
    String body = "{\"prompt\": \"" + "x".repeat(3 << 20) + "\"}";
    aws.on(
        "/model",
        (request, exchange) -> {
          boolean same = exchange.text().equals(body);
          exchange.respond(same ? 200 : 400).end();
        });

    Reply reply =
        post(
            aws,
            "/model/vendor.model-v1%3A0/invoke?b=2&a=x%20y&empty",
            body,
            signedFor("eu-west-1/bedrock"),
            "Content-Type: application/json",
            "X-Amz-Date: 19990101T000000Z",
            "X-Amz-Security-Token: theirs");

    assertThat(reply.outcome()).isEqualTo("200");
    keys.assertSigned(aws.lastRequest(), "bedrock", body);
  }

  @Test
  void aBodyTooLargeToHoldIsRefusedAtOnce() {
    Reply reply =
        sandbox
            .tunnel(unresolved, HTTP_1)
            .begin("POST", "/", signedFor("eu-west-1/bedrock"), "Content-Length: 40000000")
            .reply();

    assertThat(reply.outcome()).isEqualTo("413 upload_too_large");
  }

  @ParameterizedTest
  @ValueSource(strings = {"GetCallerIdentity", "GetFederationToken"})
  void aHarmlessOrListedOperationIsSigned(String operation) {
    String form = "Action=" + operation + "&Version=2011-06-15";

    assertThat(post(aws, "/", form, signedFor("eu-west-1/sts"), FORM).outcome()).isEqualTo("200");

    keys.assertSigned(aws.lastRequest(), "sts", form);
  }

  /** The host has no address, so any answer but a denial would show that it was looked up. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "eu-west-1/ec2 | / | a=b | X: 1",
        "us-east-1/s3 | / | a=b | X: 1",
        "eu-west-1/sts | / | Action=AssumeRole | X: 1",
        "eu-west-1/sts | / | Action=SomethingNew | X: 1",
        "eu-west-1/sts | /?Action=GetCallerIdentity | Action=GetSessionToken | X: 1",
        "eu-west-1/sts | /?Action=GetSessionToken | Action=GetCallerIdentity | X: 1",
        "eu-west-1/sts | / | Action=GetCallerIdentity&Action=AssumeRole | X: 1",
        "eu-west-1/sts | / | Action=GetCallerIdentity | Content-Encoding: gzip",
        "eu-west-1/sts | / | Action=AssumeRole | x-amz-content-sha256: UNSIGNED-PAYLOAD",
        "eu-west-1/iam | / | a=b;%41ction=Create%41ccessKey | X: 1",
        "eu-west-1/iam | /x | Operation=CreateAccessKey | X: 1",
        "eu-west-1/iam | / | Operation=CreateAccessKey | X-Amz-Target: x",
        "eu-west-1/iam | /?Action=ListUsers | Operation=CreateAccessKey | X: 1",
        "eu-west-1/iam | / | Op=CreateAccessKey | X-Amz-Target: x",
        "eu-west-1/lightsail | / | {} | X-Amz-Target: Lightsail_20161128.DownloadDefaultKeyPair",
        "eu-west-1/ssm | / | {} | X-Amz-Target: AmazonSSM.GetAccessToken",
        "eu-west-1/iot | /provisioning-templates/t/provisioning-claim | {} | X: 1",
        "eu-west-1/lakeformation | /GetTemporaryDataLocationCredentials | {} | X: 1",
        "eu-west-1/deadline | /2023-10-12/farms/f/queues/q/user-roles | {} | X: 1",
        "eu-west-1/deadline | /2023-10-12/farms/f/fleets/l/workers/w/fleet-roles | {} | X: 1",
        "eu-west-1/datazone | /v2/domains/d/environments/e/credentials | {} | X: 1",
        "eu-west-1/s3 | / | Action=AssumeRole | x-amz-content-sha256: UNSIGNED-PAYLOAD",
        "eu-west-1/s3 | /?session | a=b | X: 1",
        "eu-west-1/s3 | /minio/admin/v3/add-service-account | a=b | X: 1",
        "eu-west-1/ecr | /minio/admin/v3/add-service-account | a=b | X: 1",
        "eu-west-1/ecr | / | {} | X-Amz-Target: Registry_V20150921.GetAuthorizationToken",
        "eu-west-1/ecr | /service/Registry/operation/GetAuthorizationToken | {} | X: 1",
        "eu-west-1/codeartifact | //v1/./%61uthorization-token/?domain=d | {} | X: 1"
      })
  void anotherServiceOrRegionOrACallForKeysIsDenied(
      String scope, String target, String body, String header) {
    Reply reply = post(unresolved, target, body, signedFor(scope), FORM, header);

    assertThat(reply.outcome()).isEqualTo("403 operation_not_allowed");
    assertThat(postern.audit().request(reply).path("decision").asText()).isEqualTo("deny");
  }

  @ParameterizedTest
  @CsvSource({
    "GET, sts, /?Operation=AssumeRole, 403 operation_not_allowed",
    "GET, iam, /?Op=CreateAccessKey, 403 operation_not_allowed",
    "GET, s3, /b?x=%zz, 400 bad_request",
    "PROPFIND, s3, /b, 400 bad_request"
  })
  void aRequestWithNoBodyIsJudgedBeforeAnyLookup(
      String method, String service, String target, String outcome) {
    Reply reply = sandbox.request(method, unresolved, target, signedFor("eu-west-1/" + service));

    assertThat(reply.outcome()).isEqualTo(outcome);
  }

  @Test
  void anObjectMayHaveTheNameOfAnotherServicesCall() {
    assertThat(sandbox.get(aws, "/keys-and-certificate", signedFor("eu-west-1/s3")).outcome())
        .isEqualTo("200");
  }

  @Test
  void aFormOfAMillionFieldsIsRefusedInASidecarsHeap() {
    Sandbox small = lab.postern(policy("s3")).env("_JAVA_OPTIONS", "-Xmx48m").start().sandbox();

    Reply reply =
        small
            .tunnel(aws, HTTP_1)
            .begin("POST", "/", signedFor("eu-west-1/s3"), FORM)
            .write("a;".repeat(1_000_000))
            .end()
            .reply();

    assertThat(reply.outcome()).isEqualTo("403 operation_not_allowed");
  }

  @Test
  void whatCannotBeSignedIsRefusedWithTheCause() {
    assertThat(sandbox.get(aws, "/").body()).contains("which AWS service and region");
    assertThat(sandbox.get(aws, "/", signedFor("s3").replace("HMAC", "ECDSA-P256")).body())
        .contains("SigV4a");
    String events = "x-amz-content-sha256: STREAMING-AWS4-HMAC-SHA256-EVENTS";
    assertThat(post(aws, "/", "a", signedFor("eu-west-1/bedrock"), events).body())
        .contains("cannot sign this kind of body");
    String chunks = "x-amz-content-sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD";
    assertThat(post(aws, "/b/k", "no chunk\r\n", signedFor("eu-west-1/s3"), chunks).body())
        .contains("not in signed aws-chunked chunks");
  }

  @Test
  void anotherAccountsKeyNeverReachesAws() {
    String theirs = signedFor("eu-west-1/s3").replace("postern-placeholder", "THEIRKEY");
    String presigned = "/b/k?X-Amz-Credential=THEIRKEY%2F20270101%2Feu-west-1%2Fs3%2Faws4_request";

    assertThat(sandbox.get(unresolved, "/b/k", theirs).outcome())
        .isEqualTo("403 foreign_credential");
    assertThat(sandbox.get(aws, presigned).outcome()).isEqualTo("403 foreign_credential");
    assertThat(sandbox.get(aws, "/b/k?AWSAccessKeyId=THEIRKEY").outcome())
        .isEqualTo("403 foreign_credential");
    assertThat(sandbox.get(aws, "/b/k", theirs).outcome()).isEqualTo("200");
    keys.assertSigned(aws.lastRequest(), "s3", "");
  }

  @Test
  void aServiceThatIsWithdrawnEndsItsOpenRequests() {
    Postern own = lab.postern(policy("s3, sts")).start();
    CompletableFuture<Exchange> held = aws.holds("/b/slow");
    Exchange client =
        own.sandbox().tunnel(aws, HTTP_2).send("GET", "/b/slow", signedFor("eu-west-1/s3"));
    Exchange origin = held.join();
    own.reload(policy("s3, sts, iam"));
    origin.respond(200).write("still here\n");
    client.head();
    client.readThrough("still here\n");

    own.reload(policy("sts"));

    assertThatThrownBy(client::rest).isInstanceOf(Exchange.CutShort.class);
  }
}
