package dev.postern.engine.exchange;

import dev.postern.core.net.Host;
import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.upstream.AddressGuard;
import dev.postern.engine.upstream.Vetted;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The stages that resolve a host, and have the {@link AddressGuard} vet every answer. */
public final class Destinations {
  record Resolved<T>(T authorized, List<InetAddress> answers) {}

  /** Only this type reaches the stages that fetch a secret or dial. */
  record Routed<T>(T authorized, Vetted addresses) {}

  private final Function<Host, CompletableFuture<List<InetAddress>>> resolver;
  private final AddressGuard guard;

  public Destinations(
      Function<Host, CompletableFuture<List<InetAddress>>> resolver, AddressGuard guard) {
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
    Vetted vetted = guard.vet(authorized.target(), resolved.answers(), first.privateRanges());
    LiveDecision live = scope.live();
    live.vetted(vetted.all());
    // A reload may have come during the lookup.
    if (!live.decision().privateRanges().equals(first.privateRanges())) {
      vetAgain(scope, live);
    }
    return Result.of(new Routed<>(authorized, vetted));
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
