/**
 * Mints tokens from stored secrets: OAuth2, GitHub Apps and container registries. May use {@code
 * core} and {@code engine}. Only {@code Assertions} uses the JWT library, so that it loads only
 * when a policy needs it.
 */
@NullMarked
package dev.postern.mint;

import org.jspecify.annotations.NullMarked;
