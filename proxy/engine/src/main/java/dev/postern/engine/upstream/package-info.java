/** The way to an origin: resolve, vet, dial, pool. Uses {@code http} and {@code tls}. */
@NullMarked
package dev.postern.engine.upstream;

import org.jspecify.annotations.NullMarked;
