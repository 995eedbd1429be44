package dev.postern.engine.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Limits;
import dev.postern.core.policy.Policies;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.AuditLog;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.consent.Grant;
import dev.postern.engine.consent.Grants;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RawLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.quota.ClientQuotas;
import dev.postern.engine.upstream.AddressGuard;
import dev.postern.engine.upstream.Answers;
import dev.postern.engine.upstream.OwnEndpoints;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.util.ReferenceCountUtil;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The real stages up to the address check, with no socket. A lookup is answered only when a test
 * says so, which keeps a request or a tunnel open. No test lets an address pass.
 */
class PipelinesTest {
  private static final InetAddress SOURCE = InetAddress.getLoopbackAddress();
  private static final String TUNNEL = "tunnel: true, ";

  private final EmbeddedChannel channel = new EmbeddedChannel();
  private final ClientQuotas quotas = new ClientQuotas(Limits.DEFAULTS, 1 << 20);
  private final List<CompletableFuture<List<InetAddress>>> lookups = new ArrayList<>();
  private final List<RequestRecord> records = new ArrayList<>();
  private final List<Integer> statuses = new ArrayList<>();
  private Client client = Client.named("one", SOURCE, null);
  private PolicySet policies;
  private AuditLog log;
  private Dispatcher dispatcher;

  @BeforeEach
  void wire(@TempDir Path state) throws Exception {
    log = AuditLog.open(new AuditSettings(state.resolve("audit.jsonl"), 0, 0, null), state);
    log.follow(record -> record.endedRequest().ifPresent(records::add));
    ClientAuthenticator authenticator = evidence -> CompletableFuture.completedFuture(client);
    Auditor auditor = new Auditor(log, new Metrics(), quotas, authenticator);
    Pipelines pipelines =
        new Pipelines(
            new Admission(auditor, authenticator, () -> policies),
            new RequestParser(Limits.DEFAULTS, quotas),
            new Authorization(new NoGrants(), Clock.systemUTC()),
            new Inspectors(List.of(), () -> policies, Clock.systemUTC()),
            new Approvals(null),
            new Destinations(
                host -> {
                  lookups.add(new CompletableFuture<>());
                  return lookups.get(lookups.size() - 1).thenApply(Answers::of);
                },
                new AddressGuard(List.of(), new OwnEndpoints(List.of(), null))),
            new Credentials(null, null, null, null),
            new Connector(null));
    EventLoopContext loop = new EventLoopContext(channel.eventLoop(), Clock.systemUTC());
    dispatcher = new Dispatcher(loop, auditor, quotas, Duration.ofHours(1), pipelines);
  }

  @AfterEach
  void closeLog() {
    log.close();
  }

  @Test
  void deniedRequestEndsBeforeAnyLookup() throws Exception {
    open("methods: POST, ");

    assertThat(lookups).isEmpty();
    assertThat(statuses).containsExactly(403);
    assertEnded(Reason.METHOD_NOT_ALLOWED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void privateAnswerEndsItBeforeASecretOrADial(String kind) throws Exception {
    open(kind);

    lookups.get(0).complete(List.of(InetAddress.getByName("10.0.0.1")));

    assertThat(statuses).containsExactly(403);
    assertEnded(Reason.PRIVATE_ADDRESS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void rangeThatAReloadClosesIsRefusedUnderTheNewRevision(String kind) throws Exception {
    open(kind + "name: old, private: 10.0.0.0/8, ");

    reload("allow: {" + kind + "name: new, host: a.test}");
    assertThat(records).isEmpty();
    lookups.get(0).complete(List.of(InetAddress.getByName("10.0.0.1")));

    assertEnded(Reason.PRIVATE_ADDRESS);
    assertThat(records.get(0).rule()).isEqualTo("new");
    assertThat(records.get(0).policyHash()).isEqualTo(policies.find(null).hash());
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void rangeThatAReloadOpensStaysClosedToWhatWasDecidedBefore(String kind) throws Exception {
    open(kind + "name: old, ");

    reload("allow: {" + kind + "name: new, host: a.test, private: 10.0.0.0/8}");
    lookups.get(0).complete(List.of(InetAddress.getByName("10.0.0.1")));

    assertEnded(Reason.PRIVATE_ADDRESS);
    assertThat(records.get(0).rule()).isEqualTo("old");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void denyRuleEndsWhatIsOpenAndNoLaterStageRuns(String kind) throws Exception {
    open(kind);

    reload("allow: {" + kind + "host: a.test}\ndeny: {name: ban, host: a.test}");
    lookups.get(0).complete(List.of(InetAddress.getByName("10.0.0.1")));

    assertEnded(Reason.DENIED_BY_RULE);
    assertThat(records.get(0).rule()).isEqualTo("ban");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void newClientAtTheAddressEndsWhatTheOldOneLeftOpen(String kind) throws Exception {
    open(kind);
    client = Client.named("two", SOURCE, null);

    reload("allow: {" + kind + "host: a.test}");

    assertEnded(Reason.UNKNOWN_CLIENT);
    assertThat(records.get(0).client().name()).isEqualTo("one");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void reloadRefillsNoRate(String kind) throws Exception {
    open(kind + "rate: 1/h, ");

    open(kind + "rate: 1/h, ");

    assertThat(statuses).containsExactly(429);
    assertThat(lookups).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", TUNNEL})
  void failedStageBecomesOneRefusal(String kind) throws Exception {
    open(kind);

    lookups.get(0).completeExceptionally(new Refused(Reason.UPSTREAM_DNS, "No such name."));

    assertThat(statuses).containsExactly(502);
    assertEnded(Reason.UPSTREAM_DNS);
  }

  private void assertEnded(Reason reason) {
    assertThat(records).extracting(RequestRecord::reason).containsExactly(reason);
    assertThat(quotas.requests()).as("permits").isZero();
  }

  private void reload(String policy) throws Exception {
    policies = Policies.only(policy);
    dispatcher.loopContext().revalidate();
    channel.runPendingTasks();
  }

  private void open(String ruleKeys) throws Exception {
    policies = Policies.only("allow: {" + ruleKeys + "host: a.test}");
    ConnectionInfo from = ConnectionInfo.of(SOURCE, ConnectionInfo.Style.PROXY);
    if (ruleKeys.contains(TUNNEL)) {
      dispatcher.connect(from, null, Authority.parse("a.test", 443), new Responder()).start();
    } else {
      RequestHead head =
          new RequestHead(
              "GET", "https://a.test/", null, new DefaultHttpHeaders(), -1, true, false);
      dispatcher.request(from, head, leg()).start();
    }
  }

  /** Notes each status, and takes whatever else it is given. */
  private ClientLeg leg() {
    return (ClientLeg)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {ClientLeg.class},
            (leg, method, arguments) -> {
              Object first = arguments == null ? null : arguments[0];
              if (first instanceof ResponseHead head) {
                statuses.add(head.code());
              }
              ReferenceCountUtil.release(first);
              return method.getReturnType() == int.class ? 0 : null;
            });
  }

  private final class Responder implements TunnelResponder {
    @Override
    public CompletableFuture<Named> readName() {
      return new CompletableFuture<>();
    }

    @Override
    public void intercept(Authority target) {
      throw new AssertionError("intercepted");
    }

    @Override
    public void splice(Consumer<RawLeg> join) {
      throw new AssertionError("spliced");
    }

    @Override
    public boolean refusesOutright(Refused why, Authority target) {
      return true;
    }

    @Override
    public void refuse(Refused why, Consumer<ClientLeg> inHttp) {
      inHttp.accept(leg());
    }
  }

  private static final class NoGrants implements Grants {
    @Override
    public Stream<Grant> covering(Client client, Request request) {
      return Stream.empty();
    }

    @Override
    public boolean reachHost(Client client, Authority target) {
      return false;
    }

    @Override
    public String commandToGrant(String requestId) {
      return null;
    }
  }
}
