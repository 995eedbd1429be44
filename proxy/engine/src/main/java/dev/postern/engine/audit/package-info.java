/**
 * The audit log: records, their hash chain, signed checkpoints and sinks. May use {@code net},
 * {@code refusal}, {@code state} and {@code identity}; never {@code secret} or Netty.
 */
@NullMarked
package dev.postern.engine.audit;

import org.jspecify.annotations.NullMarked;
