/**
 * HashiCorp Vault as a secret store and as a CA: its settings, login, leases and HTTP API. May use
 * {@code core} and {@code engine}.
 */
@NullMarked
package dev.postern.vault;

import org.jspecify.annotations.NullMarked;
