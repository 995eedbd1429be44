package dev.postern.engine.inspect;

import org.jspecify.annotations.Nullable;

/** One protocol's reader of requests. Any event loop may call it, for each allowed request. */
public interface BodyInspector {
  /** Null if the request is none of its business. */
  @Nullable Inspection open(InspectedRequest request);
}
