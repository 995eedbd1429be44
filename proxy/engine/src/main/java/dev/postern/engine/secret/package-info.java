/**
 * Secrets, their cache, the {@link dev.postern.engine.secret.SecretStore} interface, and the stores
 * for files and variables. May use {@code core}; no Netty.
 */
@NullMarked
package dev.postern.engine.secret;

import org.jspecify.annotations.NullMarked;
