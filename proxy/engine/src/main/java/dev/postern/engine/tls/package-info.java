/**
 * The interception CA, its leaves, and verified TLS to origins. May use Netty, {@code net}, {@code
 * refusal}, {@code state}, {@code secret} and {@code toolenv}.
 */
@NullMarked
package dev.postern.engine.tls;

import org.jspecify.annotations.NullMarked;
