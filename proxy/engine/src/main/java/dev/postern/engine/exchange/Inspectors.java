package dev.postern.engine.exchange;

import dev.postern.core.identity.Client;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Authorizer;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.Policy;
import dev.postern.core.policy.PolicySet;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.BodyInspector;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import dev.postern.engine.quota.RequestPermit;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The stage that shows a request's body to each protocol's inspector that wants it. */
public final class Inspectors {
  private final List<BodyInspector> inspectors;
  private final Supplier<PolicySet> policies;
  private final InstantSource clock;

  public Inspectors(
      List<BodyInspector> inspectors, Supplier<PolicySet> policies, InstantSource clock) {
    this.inspectors = inspectors;
    this.policies = policies;
    this.clock = clock;
  }

  Result<AuthorizedRequest> inspectBody(Exchange exchange, AuthorizedRequest request) {
    InspectedRequest view = new View(exchange);
    List<Inspection> opened = new ArrayList<>(0);
    for (BodyInspector inspector : inspectors) {
      Inspection inspection = inspector.open(view);
      if (inspection != null) {
        opened.add(inspection);
      }
    }
    return opened.isEmpty()
        ? Result.of(request)
        : Result.after(exchange.holdFor(opened), passed -> request);
  }

  private final class View implements InspectedRequest {
    private final Exchange exchange;

    View(Exchange exchange) {
      this.exchange = exchange;
    }

    @Override
    public RequestHead head() {
      return exchange.request().head();
    }

    @Override
    public Client client() {
      return exchange.live().client();
    }

    @Override
    public Decision decision() {
      return exchange.live().decision();
    }

    @Override
    public RequestRecord record() {
      return exchange.audit.record();
    }

    @Override
    public RequestPermit permit() {
      return exchange.permit;
    }

    @Override
    public void authorize(List<Operation> operations) throws Refused {
      record().operations(operations);
      decideAgain(exchange.request().asking(operations));
    }

    @Override
    public boolean methodMatters() {
      try {
        return Authorizer.methodMatters(
            policy(), exchange.request().facts(client(), 0), clock.instant());
      } catch (Refused policyGone) {
        return true;
      }
    }

    @Override
    public void authorizeOverride(String method) throws Refused {
      decideAgain(exchange.request().overriddenBy(method));
    }

    @Override
    public boolean hasGoneOut() {
      return exchange.audit.reference().goneOut();
    }

    @Override
    public void onClose(Runnable action) {
      exchange.onClose(action);
    }

    /** What was learnt stays with the request, so that a reload decides on it too. */
    private void decideAgain(AuthorizedRequest better) throws Refused {
      exchange.decided(better);
      Decision decision = exchange.reauthorize(policy(), client(), clock.instant());
      if (decision.isDenied()) {
        exchange.audit.endedBy(decision);
        decision.throwIfDenied();
      } else if (decision.effect() != decision().effect()) {
        // Audit mode lets it pass under no rule, which closes the rule's private ranges.
        exchange.audit.decided(decision);
        exchange.live().replace(client(), decision, clock.instant());
      }
    }

    private Policy policy() throws Refused {
      return Authorizer.policyOf(client(), policies.get());
    }
  }
}
