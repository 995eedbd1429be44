/**
 * What a sandbox may ask for: rules, the pure decision, loading and reloading. May use {@code net},
 * {@code refusal}, {@code yaml} and, to name where a secret is kept, {@code secret}.
 */
@NullMarked
package dev.postern.core.policy;

import org.jspecify.annotations.NullMarked;
