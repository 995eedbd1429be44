package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Approver;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The stage that holds a request, under a rule with {@code ask}, until a person has answered. */
public final class Approvals {
  private final Approver approver;

  public Approvals(Approver approver) {
    this.approver = approver;
  }

  Result<AuthorizedRequest> awaitApproval(Exchange exchange, AuthorizedRequest request) {
    Consent consent = exchange.consent;
    if (!consent.isNeeded() || exchange.fromInspection(one -> one.isProbe() ? one : null) != null) {
      consent.settle();
      return Result.of(request);
    }
    ApprovalSubject subject = new ApprovalSubject(exchange);
    return Result.after(
        exchange.holdFor(List.of(subject)).thenCompose(read -> ask(exchange, subject)),
        approved -> {
          consent.settle();
          return request;
        });
  }

  private CompletableFuture<Boolean> ask(Exchange exchange, ApprovalSubject subject) {
    CompletableFuture<Boolean> answer;
    try {
      Approver.Ticket ticket = approver.ask(subject.describe());
      answer = exchange.consent.await(ticket);
    } catch (Refused tooMany) {
      answer = CompletableFuture.failedFuture(tooMany);
    }
    return answer.exceptionallyComposeAsync(
        failure ->
            exchange.isClosed()
                ? CompletableFuture.failedFuture(failure)
                : exchange.holdFor(List.of(new RefuseAtEnd(InternalErrors.refusalFor(failure)))),
        exchange.loop());
  }

  /** Some clients, git among them, hang if they are answered while they still have more to send. */
  private record RefuseAtEnd(Refused why) implements Inspection {
    @Override
    public int maxBytes() {
      return Integer.MAX_VALUE;
    }

    @Override
    public boolean look(ByteBuf body, boolean ended) throws Refused {
      if (ended) {
        throw why;
      }
      body.clear();
      return false;
    }
  }
}
