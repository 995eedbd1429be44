package dev.postern.protocols.llm;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.Tokens;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The tokens of one request: one call, or a WebSocket's many. A call is charged an estimate before
 * it goes out, and that is corrected as figures come. So no way of ending a call makes it free.
 */
final class Meter {
  private static final int MAX_OPEN_CALLS = 256;

  private static final class Call {
    final long likelyInput;
    final long unseenOutput;
    final Budgets.@Nullable Counter counter;
    final Usage usage = new Usage();
    long charged;

    Call(long likelyInput, long unseenOutput, Budgets.@Nullable Counter counter) {
      this.likelyInput = likelyInput;
      this.unseenOutput = unseenOutput;
      this.counter = counter;
    }

    Tokens tokens() {
      long unreported =
          (usage.outputBytes() + ModelRequest.BYTES_PER_TOKEN - 1) / ModelRequest.BYTES_PER_TOKEN;
      // An embedding has figures, and no output.
      boolean unseen = unreported == 0 && !usage.hasInput() && !usage.hasOutput();
      long guessedIn = usage.hasInput() ? 0 : likelyInput;
      long guessedOut = unseen ? unseenOutput : unreported;
      return new Tokens(
          usage.input() + guessedIn,
          usage.output() + guessedOut,
          guessedIn + guessedOut > 0 || usage.isProvisional());
    }

    void charge(long total) {
      if (counter != null) {
        counter.add(total - charged);
      }
      charged = total;
    }
  }

  /** A response is taken for the cheapest open call's, so that the costly ones stay charged. */
  private final Queue<Call> open =
      new PriorityQueue<>(Comparator.comparingLong(call -> call.likelyInput));

  private Tokens ended = Tokens.NONE;
  private long otherMessages;
  private Budgets.@Nullable Counter lastCounter;

  /** {@code counter} is null where there is no budget. */
  void begin(ModelRequest request, Budgets.@Nullable Counter counter) throws Refused {
    if (open.size() == MAX_OPEN_CALLS) {
      throw new Refused(Reason.OVERLOADED, "Too many calls on this WebSocket have no answer yet.");
    }
    Call call = new Call(request.likelyInput(), request.unseenOutput(), counter);
    call.charged = call.tokens().total();
    if (counter != null) {
      counter.admit(call.charged);
    }
    lastCounter = counter;
    open.add(call);
  }

  /** The client has sent a message that is no call, and which an error may answer. */
  void sentOther() {
    otherMessages++;
  }

  /** A message of an HTTP response. */
  void see(Usage message) {
    if (open.isEmpty()) {
      open.add(new Call(0, 0, lastCounter));
    }
    Call call = open.element();
    call.usage.add(message);
    call.charge(call.tokens().total());
  }

  /** A message of a WebSocket. */
  void seeOneOfMany(Usage message) {
    see(message);
    if (message.endsResponse()) {
      ended = ended.plus(open.remove().tokens());
    } else if (message.isError() && otherMessages > 0) {
      otherMessages--;
    } else if (message.isError() && open.element().usage.outputBytes() == 0) {
      refund();
    }
  }

  /** The provider refused the call, or never got it. */
  void refund() {
    Call call = open.poll();
    if (call != null) {
      call.charge(0);
    }
  }

  Tokens tokens() {
    return open.stream().map(Call::tokens).reduce(ended, Tokens::plus);
  }
}
