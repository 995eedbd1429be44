/** Who is calling, and which policy is theirs. May use {@code net} and {@code refusal}. */
@NullMarked
package dev.postern.core.identity;

import org.jspecify.annotations.NullMarked;
