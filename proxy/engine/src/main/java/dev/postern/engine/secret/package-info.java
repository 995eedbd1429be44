/**
 * Secrets, where they come from, and their cache. May use {@code identity}, {@code net} and {@code
 * refusal}; no Netty.
 */
@NullMarked
package dev.postern.engine.secret;

import org.jspecify.annotations.NullMarked;
