/**
 * What one client may use: requests in flight, memory, audit volume and its rules' rates. May use
 * {@code core} and the legs of {@code http}.
 */
@NullMarked
package dev.postern.engine.quota;

import org.jspecify.annotations.NullMarked;
