package dev.postern.soak;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Sets;
import dev.postern.kit.Control;
import dev.postern.kit.JwtIssuer;
import dev.postern.kit.Lab;
import dev.postern.kit.Load;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.TestCa;
import dev.postern.kit.TlsPort;
import dev.postern.kit.Wire;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Ever-new clients that last for seconds: temporary ones, signed tokens and certificates. */
final class ShortLivedClients implements Workload {
  private static final Duration LIFE = Duration.ofSeconds(3);
  private static final String SPIFFE = "spiffe://soak.test/worker/";

  /** A client that must be served until it expires, and never after. */
  private record Caller(Instant expires, Supplier<Reply> request) {}

  private final Lab lab;
  private final JwtIssuer issuer = new JwtIssuer();
  private final TestCa workers;
  private final String jwt;
  private final Origin api;
  private final AtomicInteger sent;
  private final AtomicInteger names = new AtomicInteger();
  private final Set<String> served = ConcurrentHashMap.newKeySet();

  ShortLivedClients(Lab lab, AtomicInteger sent) {
    this.lab = lab;
    this.sent = sent;
    workers = new TestCa(lab.folder());
    jwt = issuer.serveOn(lab.origin("issuer.test", HTTP_1));
    api = lab.plainOrigin("callers.test");
  }

  /** The rate is never reached. It makes the proxy keep a count for each client. */
  @Override
  public String rules() {
    return "- {%s, rate: 100/s}\n".formatted(api.rule());
  }

  @Override
  public List<String> clients() {
    return List.of(
        "{name: hosted, policy: test, jwt: " + jwt + "}",
        "{name: workers, policy: test, spiffe: '" + SPIFFE + "*'}");
  }

  @Override
  public void configure(Setup setup) {
    setup.config(
        "listenTls",
        "{address: 127.0.0.1:0, cert: '%1$s', key: '%1$s', clientCa: '%2$s'}"
            .formatted(lab.ca().issue("127.0.0.1").bundle(lab), workers.certificateFile()));
  }

  @Override
  public void drive(Postern postern, Load load) {
    TlsPort tls = new TlsPort(postern.port("TLS"), lab.ca());
    churn(load, "temporary clients", 250, () -> temporary(postern));
    churn(load, "signed tokens", 100, () -> withToken(postern));
    churn(load, "client certificates", 400, () -> withCertificate(postern, tls));
  }

  @Override
  public void checkRecords(List<JsonNode> records) {
    Set<String> recorded =
        records.stream()
            .filter(record -> record.path("host").asText().equals(api.host()))
            .filter(
                record ->
                    record.path("path").asText().equals("/" + record.at("/client/name").asText()))
            .map(record -> record.at("/client/name").asText())
            .collect(Collectors.toSet());
    assertThat(Sets.difference(served, recorded))
        .as("clients not recorded by their names")
        .isEmpty();
  }

  /** Each round brings a new client, and tries those that have expired once more. */
  private void churn(Load load, String kind, int pauseMillis, Supplier<Caller> newCaller) {
    Queue<Caller> living = new ArrayDeque<>();
    load.repeat(
        kind,
        pauseMillis,
        () -> {
          Caller caller = newCaller.get();
          String outcome = caller.request().get().outcome();
          if (Instant.now().isBefore(caller.expires())) {
            assertThat(outcome).isEqualTo("200");
          }
          living.add(caller);
          while (!living.isEmpty() && Instant.now().isAfter(living.element().expires())) {
            assertThat(living.remove().request().get().outcome()).endsWith(" unknown_client");
          }
        });
  }

  private Caller temporary(Postern postern) {
    Control.Answer made =
        postern
            .control()
            .change(
                "POST", "clients", "{'policy': 'test', 'ttl': '%ds'}".formatted(LIFE.toSeconds()));
    Sandbox sandbox = postern.sandbox().withPassword(made.text("password"));
    return caller(
        made.text("name"), Instant.parse(made.text("expires")), path -> sandbox.get(api, path));
  }

  private Caller withToken(Postern postern) {
    String subject = "s" + names.incrementAndGet();
    long expires = Instant.now().plus(LIFE).getEpochSecond();
    Sandbox sandbox = postern.sandbox().withPassword(issuer.token(subject, "exp", expires));
    return caller(
        "hosted/" + subject, Instant.ofEpochSecond(expires), path -> sandbox.get(api, path));
  }

  private Caller withCertificate(Postern postern, TlsPort tls) {
    String subject = "w" + names.incrementAndGet();
    TestCa.Identity svid = workers.issueSvid(LIFE, SPIFFE + subject);
    return caller(
        "workers/" + subject,
        svid.certificate().getNotAfter().toInstant(),
        path -> {
          try (Wire wire = tls.connectAs(svid)) {
            return wire.send(postern.sandbox().head("GET", api.url(path), api)).reply();
          }
        });
  }

  /** Each asks for the path that is its own name. */
  private Caller caller(String name, Instant expires, Function<String, Reply> get) {
    return new Caller(
        expires,
        () -> {
          sent.incrementAndGet();
          Reply reply = get.apply("/" + name);
          if (reply.status() == 200) {
            served.add(name);
          }
          return reply;
        });
  }
}
