/**
 * The life of a request and of a tunnel, the same for every HTTP version. Start at {@code
 * Pipelines}. Knows no listener and no codec.
 */
@NullMarked
package dev.postern.engine.exchange;

import org.jspecify.annotations.NullMarked;
