package dev.postern.engine.inspect;

import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.ResponseHead;
import org.jspecify.annotations.Nullable;

/** Reads a response, once it has been decoded and masked. So no filter ever sees a secret. */
public interface ResponseFilter {
  /** Null if this response passes unread. */
  @Nullable BodyFilter open(ResponseHead head);
}
