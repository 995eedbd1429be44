/**
 * The side that faces the sandbox: listeners, CONNECT, SNI, ALPN and the drain. Hands each request
 * to {@code exchange}.
 */
@NullMarked
package dev.postern.engine.server;

import org.jspecify.annotations.NullMarked;
