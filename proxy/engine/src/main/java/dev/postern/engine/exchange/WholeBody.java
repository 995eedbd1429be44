package dev.postern.engine.exchange;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.PendingCredential;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;

/** Holds a request until its body has ended, for a credential that depends on all of it. */
final class WholeBody implements BodyInspector {
  private static final int LIMIT = 32 << 20;

  private final PendingCredential reader;
  private final CompletableFuture<Boolean> passed = new CompletableFuture<>();

  private WholeBody(PendingCredential reader) {
    this.reader = reader;
  }

  static CompletableFuture<Boolean> showTo(PendingCredential reader, Exchange exchange)
      throws Refused {
    checkSize(exchange.head().length());
    WholeBody body = new WholeBody(reader);
    exchange.inspectWith(body);
    return body.passed;
  }

  @Override
  public int maxBytes() {
    return LIMIT + 1;
  }

  @Override
  public void look(ByteBuf body, boolean ended, Runnable done) {
    try {
      checkSize(body.readableBytes());
      if (ended) {
        reader.readBody(body.nioBuffer());
        done.run();
        passed.complete(true);
      }
    } catch (Refused why) {
      done.run();
      passed.completeExceptionally(why);
    }
  }

  private static void checkSize(long bytes) throws Refused {
    if (bytes > LIMIT) {
      throw new Refused(
          Reason.UPLOAD_TOO_LARGE,
          "The proxy must read this body whole before it can sign it, and holds 32 MiB at most.");
    }
  }
}
