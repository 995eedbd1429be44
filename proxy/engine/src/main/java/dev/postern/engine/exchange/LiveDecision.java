package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Decision;
import java.net.InetAddress;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The decision under which an open request or tunnel runs. A reload replaces it. */
final class LiveDecision {
  private final Authority target;
  private Client client;
  private Decision decision;
  private long day;
  private @Nullable List<InetAddress> addresses;

  LiveDecision(Authorized first, Instant now) {
    target = first.target();
    client = first.client();
    decision = first.decision();
    day = dayOf(now);
  }

  Authority target() {
    return target;
  }

  Client client() {
    return client;
  }

  Decision decision() {
    return decision;
  }

  /** Null until they have been vetted once. */
  @Nullable List<InetAddress> addresses() {
    return addresses;
  }

  void vetted(List<InetAddress> answers) {
    addresses = answers;
  }

  /** Whether all that a decision depends on is as it was. Rules expire by the UTC day. */
  boolean holdsFor(Caller caller, Instant now) {
    return client.equals(caller.client())
        && decision.policy().equals(caller.policy().version())
        && day == dayOf(now);
  }

  void replace(Client newClient, Decision newDecision, Instant now) {
    client = newClient;
    decision = newDecision;
    day = dayOf(now);
  }

  private static long dayOf(Instant now) {
    return LocalDate.ofInstant(now, ZoneOffset.UTC).toEpochDay();
  }
}
