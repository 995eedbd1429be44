package dev.postern.engine.exchange;

import dev.postern.core.net.Host;
import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.upstream.AddressGuard;
import dev.postern.engine.upstream.Answers;
import dev.postern.engine.upstream.Vetted;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The stages that resolve a host, and have the {@link AddressGuard} vet every answer. */
public final class Destinations {
  record Resolved<T>(T authorized, Answers answers) {}

  /** Only this type reaches the stages that fetch a secret or dial. */
  record Routed<T>(T authorized, Vetted addresses) {}

  private final Function<Host, CompletableFuture<Answers>> resolver;
  private final AddressGuard guard;

  public Destinations(Function<Host, CompletableFuture<Answers>> resolver, AddressGuard guard) {
    this.resolver = resolver;
    this.guard = guard;
  }

  <T extends Authorized> Result<Resolved<T>> resolve(RequestScope scope, T authorized)
      throws Refused {
    scope.audit.requireRoom();
    return Result.after(
        resolver.apply(authorized.target().host()), answers -> new Resolved<>(authorized, answers));
  }

  <T extends Authorized> Result<Routed<T>> vetAddresses(RequestScope scope, Resolved<T> resolved)
      throws Refused {
    T authorized = resolved.authorized();
    Decision first = authorized.decision();
    Vetted vetted =
        guard.vet(authorized.target(), resolved.answers().addresses(), first.privateRanges());
    LiveDecision live = scope.live();
    live.vetted(vetted.all());
    // A reload may have come during the lookup.
    if (!live.decision().privateRanges().equals(first.privateRanges())) {
      vetAgain(scope, live);
    }
    CompletableFuture<List<InetAddress>> late = resolved.answers().late();
    if (late != null) {
      var vettedLate = new CompletableFuture<Vetted>();
      scope.dial.expect(vettedLate);
      scope.await(late, () -> vetLate(live, late.join(), vettedLate), unwanted -> {});
    }
    return Result.of(new Routed<>(authorized, vetted));
  }

  /** A refusal stops a dial. A connection that is open already is to an address that passed. */
  private void vetLate(LiveDecision live, List<InetAddress> all, CompletableFuture<Vetted> result) {
    try {
      Vetted vetted = guard.vet(live.target(), all, live.decision().privateRanges());
      live.vetted(vetted.all());
      result.complete(vetted);
    } catch (Refused mixed) {
      result.completeExceptionally(mixed);
    }
  }

  void vetAgain(RequestScope scope, LiveDecision live) throws Refused {
    List<InetAddress> addresses = live.addresses();
    try {
      if (addresses != null) {
        guard.vet(live.target(), addresses, live.decision().privateRanges());
      }
    } catch (Refused closed) {
      scope.audit.endedBy(live.decision());
      throw closed;
    }
  }
}
