package dev.postern.soak;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.AwsKeys;
import dev.postern.kit.Canary;
import dev.postern.kit.Exchange;
import dev.postern.kit.Head;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Setup;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Tunnel;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** OAuth2 tokens that live for seconds, and requests that are signed with SigV4. */
final class MintedCredentials implements Workload {
  /**
   * Old tokens stay masked until they fill a sixteenth of the heap. At this length, which real ones
   * have too, that takes under two minutes, so most of the soak runs with that store full and
   * evicting.
   */
  private static final int TOKEN_LENGTH = 768;

  private static final String PROMPT = "{\"prompt\": \"" + "word ".repeat(4000) + "\"}";

  private final TokenIssuer issuer = new TokenIssuer();
  private final AwsKeys keys = new AwsKeys();
  private final Path keyFile;
  private final Origin login;
  private final Origin api;
  private final Origin aws;
  private final AtomicInteger sent;

  MintedCredentials(Lab lab, AtomicInteger sent) {
    this.sent = sent;
    keyFile = keys.file(lab);
    issuer.lifeSeconds = 4;
    issuer.newToken =
        () ->
            Stream.generate(TokenIssuer::random)
                .limit(TOKEN_LENGTH / 32)
                .collect(Collectors.joining());
    login = lab.origin("login.test", HTTP_1);
    login.on("/token", issuer);
    api = lab.origin("minted.test", HTTP_2);
    api.on("/", this::echoToken);
    aws = lab.origin("aws.test", HTTP_1);
    aws.on("/model", (request, reply) -> checkSignature(request, reply, "bedrock"));
    aws.on("/bucket", (request, reply) -> checkSignature(request, reply, "s3"));
  }

  @Override
  public String rules() {
    return """
        - {%s, credential: minted}
        - {%s, credential: aws}
        """
        .formatted(api.rule(), aws.rule());
  }

  @Override
  public List<String> credentials() {
    return List.of(
        "minted: {oauth2: {clientId: agents, clientSecret: {fromEnv: CLIENT_SECRET}, tokenUrl: '%s', private: [127.0.0.1/32]}}"
            .formatted(login.url("/token")),
        "aws: {file: '%s', inject: {sigv4: {services: [s3, bedrock], regions: [eu-west-1]}}}"
            .formatted(keyFile));
  }

  @Override
  public void configure(Setup setup) {
    setup.env("CLIENT_SECRET", TokenIssuer.random());
  }

  @Override
  public void drive(Postern postern, Load load) {
    Tunnel toApi = postern.sandbox().tunnel(api, HTTP_2);
    Tunnel toAws = postern.sandbox().tunnel(aws, HTTP_1);
    load.repeat("minted tokens", 200, () -> withToken(toApi));
    load.repeat("SigV4", 400, () -> signed(toAws));
  }

  private void withToken(Tunnel tunnel) {
    Instant start = Instant.now();
    sent.incrementAndGet();
    Reply reply = tunnel.get("/");
    assertThat(reply.outcome()).isEqualTo("200");
    assertThat(reply.body()).isEqualTo("*".repeat(TOKEN_LENGTH));
    assertThat(Instant.parse(reply.header("Token-Expires"))).isAfter(start);
  }

  private void signed(Tunnel tunnel) {
    String masked = Canary.mask(keys.session());
    sent.incrementAndGet();
    assertThat(tunnel.get("/bucket/key?part=1", AwsKeys.signedFor("eu-west-1/s3")).body())
        .isEqualTo(masked);
    sent.incrementAndGet();
    Exchange call =
        tunnel.begin("POST", "/model/small/invoke", AwsKeys.signedFor("eu-west-1/bedrock"));
    assertThat(call.write(PROMPT).end().reply().body()).isEqualTo(masked);
  }

  private void echoToken(Head request, Exchange reply) {
    String token = request.header("Authorization").replace("Bearer ", "");
    reply
        .respond(200, "Token-Expires: " + issuer.tokens.getOrDefault(token, Instant.EPOCH))
        .write(token)
        .end();
  }

  /** A wrong signature breaks the exchange off. */
  private void checkSignature(Head request, Exchange reply, String service) {
    keys.assertSigned(request, service, reply.text());
    reply.respond(200).write(keys.session()).end();
  }
}
