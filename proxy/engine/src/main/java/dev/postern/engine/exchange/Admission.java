package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.Evidence;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.Pipeline.Result;
import java.net.InetAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;

/** The stages that find out who is calling, once the audit log can take the request's record. */
public final class Admission {
  private final Auditor auditor;
  private final ClientAuthenticator authenticator;
  private final Supplier<PolicySet> policies;

  public Admission(
      Auditor auditor, ClientAuthenticator authenticator, Supplier<PolicySet> policies) {
    this.auditor = auditor;
    this.authenticator = authenticator;
    this.policies = policies;
  }

  Result<ConnectionInfo> waitForAuditLog(RequestScope scope, ConnectionInfo from) {
    if (!auditor.mustWait(from.account())) {
      return Result.of(from);
    }
    var turn = new CompletableFuture<ConnectionInfo>();
    Future<?> timer = auditor.afterWait(scope.loop(), from.account(), () -> turn.complete(from));
    scope.onClose(() -> timer.cancel(false));
    return Result.after(turn, same -> same);
  }

  Result<Caller> authenticate(RequestScope scope, ConnectionInfo from) throws Refused {
    scope.audit.requireLog();

    CompletableFuture<Client> caller = authenticator.authenticate(from.evidence());
    if (from.account().client() != null
        && !scope.isAuthorized()
        && ClientAuthenticator.ifKnown(caller) == null) {
      // Who it is may be known, though its platform does not vouch for it.
      scope.audit.nameCaller(from);
    }
    if (from.style() == ConnectionInfo.Style.FORWARDED) {
      caller = caller.exceptionallyCompose(Admission::asWebServer);
    }
    return Result.after(
        caller,
        client -> {
          if (!scope.isAuthorized()) {
            scope.audit.record().client(client); // A reload may find another client at the address.
          }
          scope.audit.requireRoom(); // The disk's quota goes by who the client is.
          return new Caller(client, Authorizer.policyOf(client, policies.get()));
        });
  }

  /** Empty if a caller with this address and no password has a policy. */
  CompletableFuture<Optional<String>> whyNotServed(InetAddress source) {
    return authenticator
        .authenticate(Evidence.of(source, null))
        .handle(
            (client, failure) -> {
              if (failure != null) {
                return Optional.of(
                    failure instanceof Refused why ? why.detail() : "This sandbox is not known.");
              }
              try {
                Authorizer.policyOf(client, policies.get());
                return Optional.empty();
              } catch (Refused why) {
                return Optional.of(why.detail());
              }
            });
  }

  /** A provider's HTTP client takes a 407 for a broken network, and shows no reason. */
  private static CompletableFuture<Client> asWebServer(Throwable failure) {
    Refused why = Refused.from(failure, Reason.INTERNAL_ERROR, "The caller could not be checked.");
    return CompletableFuture.failedFuture(
        why.status() == 407 ? new Refused(why.reason(), why.detail()) : why);
  }
}
