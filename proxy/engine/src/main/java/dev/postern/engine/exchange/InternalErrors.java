package dev.postern.engine.exchange;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.util.concurrent.CompletionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Handles Postern's own bugs: the request is refused, and the log says where. */
public final class InternalErrors {
  private static final Logger LOG = LoggerFactory.getLogger(InternalErrors.class);

  private InternalErrors() {}

  /** The refusal that a failure holds. Any other failure is a bug, and is logged. */
  static Refused refusalFor(Throwable failure) {
    Throwable cause = failure instanceof CompletionException wrapper ? wrapper.getCause() : failure;
    if (cause instanceof Refused refused) {
      return refused;
    }
    log(cause == null ? failure : cause);
    return new Refused(Reason.INTERNAL_ERROR, "The proxy failed while it handled this request.");
  }

  /** Leaves the message out, since a library's may quote a header that holds a credential. */
  public static void log(Throwable failure) {
    Throwable trace = new IllegalStateException(failure.getClass().getName());
    trace.setStackTrace(failure.getStackTrace());
    LOG.error("Internal error", trace);
  }
}
